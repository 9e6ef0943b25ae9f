#include "interchange/scan/vector_maker.h"

#include "interchange/parquet/chunk_reader.h"

namespace colonnade::interchange {

SourceColumn VectorMaker::bind(const Field* field, int index, const FormData_pg_attribute& attribute) {
  SourceColumn column;
  in_context([&] { column = SourceColumn::bind(field, index, attribute); });
  return column;
}

Vector VectorMaker::convert_each(const SourceColumn& column, const FormData_pg_attribute& attribute, int64_t first,
                                 Rows rows, int64_t first_in_file, Rows numbers, Arena& arena) {
  const ValueType type = ValueType::of(attribute.atttypid);
  VectorBuilder values(type, rows.size, arena);
  pg_call([&] {
    for (uint32_t i = 0; i < rows.size; ++i) {
      CHECK_FOR_INTERRUPTS();
      scratch_.run([&] {
        const auto [value, is_null] =
            context_.convert(column, NameStr(attribute.attname), first + rows[i], first_in_file + numbers[i]);
        values.append(value, is_null);
      });
    }
  });
  return expand(values.finish(), type, arena);
}

Vector VectorMaker::constant(const Field& field, std::optional<std::string_view> value,
                             const FormData_pg_attribute& attribute, Arena& arena) {
  const std::optional<Array> array =
      value ? array_of_values(field, field.kind == Kind::kDecimal, {&*value, 1}, arena) : Array{};
  if (!array)
    throw Error{.code = ERRCODE_BAD_COPY_FILE_FORMAT, .message = "a partition's value does not have its column's type"};
  SourceColumn column = bind(&field, kNoField, attribute);
  column.array = &*array;
  return convert_each(column, attribute, 0, Rows::all(1), 0, Rows::all(1), arena);
}

}  // namespace colonnade::interchange
