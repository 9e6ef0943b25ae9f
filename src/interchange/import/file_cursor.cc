#include "interchange/import/file_cursor.h"

#include <algorithm>

#include "interchange/data/describe.h"
#include "interchange/io/client.h"
#include "pg/boundary.h"
#include "pg/memory.h"

namespace colonnade::interchange {
namespace {

MemoryContext new_input_memory() {
  return AllocSetContextCreate(CurrentMemoryContext, "colonnade file", ALLOCSET_DEFAULT_SIZES);
}

std::vector<int> fields_read_by(std::span<const FileCursor::Column> columns) {
  std::vector<int> fields;
  for (const FileCursor::Column& column : columns) {
    if (column.field != nullptr) fields.push_back(column.index);
  }
  std::ranges::sort(fields);
  return fields;
}

std::string describe_safely(const FileCursor::Column& column, int64_t row) {
  try {
    return describe(*column.field, Cell(*column.array, row));
  } catch (const Error&) {
    return "unreadable";
  }
}

}  // namespace

FileCursor::FileCursor(Format format, const DataSet* files, const Target& target)
    : format_(format),
      target_(target),
      files_(files),
      input_memory_(pg_call(new_input_memory)),
      columns_(target.descriptor->natts) {}

bool FileCursor::next_slice(int64_t max_rows) {
  slice_start_ += std::exchange(slice_rows_, 0);
  while (slice_start_ == batch_rows_) {
    CHECK_FOR_INTERRUPTS();
    if (!next_batch() && !open_next_input()) return false;
  }
  slice_rows_ = std::min(max_rows, batch_rows_ - slice_start_);
  return true;
}

NullableDatum FileCursor::value(int attribute, int64_t row_in_slice) {
  const Column& column = columns_[attribute];
  if (column.field == nullptr) {
    static const Array nulls;
    return column.converter != nullptr ? column.converter->convert(Cell(nulls, 0)) : NullableDatum{0, true};
  }
  current_attribute_ = attribute;
  current_row_ = slice_start_ + row_in_slice;
  error_context_.previous = std::exchange(error_context_stack, &error_context_);
  const NullableDatum value = column.converter->convert(Cell(*column.array, current_row_));
  error_context_stack = error_context_.previous;
  return value;
}

uint64_t FileCursor::bytes_read() const {
  return earlier_bytes_ + (open_.input != nullptr ? open_.input->bytes_read() : 0);
}

bool FileCursor::next_batch() {
  earlier_rows_ += std::exchange(batch_rows_, 0);
  slice_start_ = 0;
  const FileBatch* batch = open_.reader != nullptr ? open_.reader->next() : nullptr;
  if (batch == nullptr) return false;
  batch_rows_ = batch->rows;
  for (Column& column : columns_) {
    if (column.field != nullptr) column.array = &batch->columns[column.index];
  }
  return true;
}

bool FileCursor::open_next_input() {
  earlier_bytes_ = bytes_read();
  close_input();
  if (inputs_opened_ == input_count()) return false;

  MemoryContext outer = MemoryContextSwitchTo(input_memory_);
  if (inputs_opened_ == 0 && input_count() > 1 && target_.rule.listed && !target_.rule.by_position) {
    look_for_listed_columns();
  }
  open_input(inputs_opened_++);
  earlier_rows_ = 0;
  bind_columns();
  open_.reader->select(fields_read_by(columns_));
  MemoryContextSwitchTo(outer);
  return true;
}

void FileCursor::open_input(size_t index) {
  if (files_ != nullptr) {
    open_ = files_->open(index, format_);
    return;
  }
  open_.input = open_client_input(list_length(target_.attnums));
  open_.reader = open_reader(*open_.input, format_);
}

void FileCursor::close_input() {
  open_.reader.reset();
  if (open_.input != nullptr) open_.input->close();
  open_.input.reset();
  MemoryContextReset(input_memory_);
}

// Each must be in some file, which is usually the first.
void FileCursor::look_for_listed_columns() {
  MemoryContext lasting = MemoryContextGetParent(input_memory_);
  auto* is_found = static_cast<bool*>(MemoryContextAllocZero(lasting, target_.descriptor->natts * sizeof(bool)));
  int missing = list_length(target_.attnums);
  for (size_t file = 0; file < input_count() && missing > 0; ++file) {
    open_input(file);
    const std::span<int> field_of = match_columns(open_.reader->fields(), target_.descriptor, target_.attnums,
                                                  {.listed = true, .may_lack_listed = true});
    for (size_t i = 0; i < field_of.size(); ++i) {
      if (field_of[i] != kNoField && !std::exchange(is_found[i], true)) --missing;
    }
    close_input();
  }
  foreach_int(attnum, target_.attnums) {
    if (is_found[attnum - 1]) continue;
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
            errmsg("none of the files has a column \"%s\"",
                   NameStr(TupleDescAttr(target_.descriptor, attnum - 1)->attname)));
  }
  target_.rule.may_lack_listed = true;
}

void FileCursor::bind_columns() {
  current_attribute_ = -1;
  error_context_.previous = std::exchange(error_context_stack, &error_context_);
  const std::span<int> field_of =
      match_columns(open_.reader->fields(), target_.descriptor, target_.attnums, target_.rule);
  for (int i = 0; i < target_.descriptor->natts; ++i) {
    columns_[i] = {};
    const bool is_lacking = field_of[i] == kNoField;
    if (is_lacking && !(target_.rule.may_lack_listed && list_member_int(target_.attnums, i + 1))) continue;
    if (list_member_int(target_.unused_attnums, i + 1)) continue;
    static const Field nulls;
    const Field& field = is_lacking ? nulls : open_.reader->fields()[field_of[i]];
    if (field.problem != nullptr) throw Error(*field.problem);
    Form_pg_attribute attribute = TupleDescAttr(target_.descriptor, i);
    const SqlType type{attribute->atttypid, attribute->atttypmod};
    const auto* converter = pg::make<Converter>(input_memory_, field, type, NameStr(attribute->attname));
    columns_[i] = {.field = is_lacking ? nullptr : &field,
                   .converter = converter,
                   .index = field_of[i],
                   .may_round = rounding_is_allowed()};
  }
  error_context_stack = error_context_.previous;
}

void FileCursor::add_error_context(void* cursor) noexcept try {
  const auto& self = *static_cast<const FileCursor*>(cursor);
  std::string place = self.open_.input->name();
  if (self.current_attribute_ >= 0) {
    place = std::string("column \"") +
            NameStr(TupleDescAttr(self.target_.descriptor, self.current_attribute_)->attname) + "\", row " +
            std::to_string(self.earlier_rows_ + self.current_row_ + 1) + " of " + place + ": " +
            describe_safely(self.columns_[self.current_attribute_], self.current_row_);
  }
  errcontext("%s", place.c_str());
} catch (const std::bad_alloc&) {
  errcontext("reading a file");
}

}  // namespace colonnade::interchange
