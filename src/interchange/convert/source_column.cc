#include "interchange/convert/source_column.h"

#include "interchange/data/describe.h"
#include "pg/boundary.h"
#include "pg/memory.h"

namespace colonnade::interchange {
namespace {

std::string describe_safely(const SourceColumn& column, int64_t row) {
  try {
    return describe(*column.field, Cell(*column.array, row));
  } catch (const Error&) {
    return "unreadable";
  }
}

}  // namespace

SourceColumn SourceColumn::bind(const Field* field, int index, const FormData_pg_attribute& attribute) {
  static const Field nulls;
  if (field != nullptr && field->problem != nullptr) throw Error(*field->problem);
  const auto* converter =
      pg::make<Converter>(CurrentMemoryContext, field != nullptr ? *field : nulls,
                          SqlType{attribute.atttypid, attribute.atttypmod}, NameStr(attribute.attname));
  return {.field = field, .converter = converter, .index = index, .may_round = rounding_is_allowed()};
}

NullableDatum FileContext::convert(const SourceColumn& column, const char* name, int64_t row, int64_t row_in_file) {
  if (column.field == nullptr) {
    static const Array nulls;
    return column.converter != nullptr ? column.converter->convert(Cell(nulls, 0)) : NullableDatum{0, true};
  }
  column_name_ = name;
  row_ = row;
  row_in_file_ = row_in_file;
  NullableDatum value{};
  run([&] {
    column_ = &column;
    value = column.converter->convert(Cell(*column.array, row));
  });
  return value;
}

void FileContext::describe_place(void* context) noexcept try {
  const auto& self = *static_cast<const FileContext*>(context);
  std::string place = self.input_name_;
  if (self.column_ != nullptr) {
    place = std::string("column \"") + self.column_name_ + "\", row " + std::to_string(self.row_in_file_ + 1) + " of " +
            place + ": " + describe_safely(*self.column_, self.row_);
  }
  errcontext("%s", place.c_str());
} catch (const std::bad_alloc&) {
  errcontext("reading a file");
}

}  // namespace colonnade::interchange
