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

FileCursor::FileCursor(Format format, const char* path, const Target& target)
    : format_(format),
      target_(target),
      files_(path != nullptr ? find_files(path) : std::vector<FoundFile>()),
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
  if (column.field == nullptr) return {.value = 0, .isnull = true};
  current_attribute_ = attribute;
  current_row_ = slice_start_ + row_in_slice;
  error_context_.previous = std::exchange(error_context_stack, &error_context_);
  const NullableDatum value = column.converter->convert(Cell(*column.array, current_row_));
  error_context_stack = error_context_.previous;
  return value;
}

uint64_t FileCursor::total_bytes() const {
  uint64_t total = 0;
  for (const FoundFile& file : files_) total += file.size;
  return total;
}

uint64_t FileCursor::bytes_read() const { return earlier_bytes_ + (input_ != nullptr ? input_->bytes_read() : 0); }

bool FileCursor::next_batch() {
  earlier_rows_ += std::exchange(batch_rows_, 0);
  slice_start_ = 0;
  const Batch* batch = reader_ != nullptr ? reader_->next() : nullptr;
  if (batch == nullptr) return false;
  batch_rows_ = batch->rows;
  for (Column& column : columns_) {
    if (column.field != nullptr) column.array = &batch->columns[column.index];
  }
  return true;
}

bool FileCursor::open_next_input() {
  reader_.reset();
  if (input_ != nullptr) input_->close();
  earlier_bytes_ = bytes_read();
  input_.reset();
  MemoryContextReset(input_memory_);
  if (inputs_opened_ == std::max<size_t>(files_.size(), 1)) return false;

  MemoryContext outer = MemoryContextSwitchTo(input_memory_);
  input_ = files_.empty() ? open_client_input(list_length(target_.attnums)) : open_file(files_[inputs_opened_]);
  ++inputs_opened_;
  earlier_rows_ = 0;
  reader_ = open_reader(*input_, format_);
  bind_columns();
  reader_->select(fields_read_by(columns_));
  MemoryContextSwitchTo(outer);
  return true;
}

void FileCursor::bind_columns() {
  current_attribute_ = -1;
  error_context_.previous = std::exchange(error_context_stack, &error_context_);
  const std::span<int> field_of = match_columns(reader_->fields(), target_.descriptor, target_.attnums, target_.rule);
  for (int i = 0; i < target_.descriptor->natts; ++i) {
    columns_[i] = {};
    if (field_of[i] == kNoField || list_member_int(target_.unused_attnums, i + 1)) continue;
    const Field& field = reader_->fields()[field_of[i]];
    Form_pg_attribute attribute = TupleDescAttr(target_.descriptor, i);
    const SqlType type{attribute->atttypid, attribute->atttypmod};
    const auto* converter = pg::make<Converter>(input_memory_, field, type, NameStr(attribute->attname));
    columns_[i] = {.field = &field, .converter = converter, .index = field_of[i]};
  }
  error_context_stack = error_context_.previous;
}

void FileCursor::add_error_context(void* cursor) noexcept try {
  const auto& self = *static_cast<const FileCursor*>(cursor);
  std::string place = self.input_->name();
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
