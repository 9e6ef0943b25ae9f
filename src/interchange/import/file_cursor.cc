#include "interchange/import/file_cursor.h"

#include <algorithm>

#include "interchange/io/client.h"
#include "interchange/parquet/flat_reader.h"
#include "pg/boundary.h"
#include "pg/memory.h"

namespace colonnade::interchange {
namespace {

MemoryContext new_input_memory() {
  return AllocSetContextCreate(CurrentMemoryContext, "colonnade file", ALLOCSET_DEFAULT_SIZES);
}

std::vector<int> fields_read_by(std::span<const SourceColumn> columns) {
  std::vector<int> fields;
  for (const SourceColumn& column : columns) {
    if (column.field != nullptr) fields.push_back(column.index);
  }
  std::ranges::sort(fields);
  return fields;
}

}  // namespace

FileCursor::FileCursor(Format format, const DataSet* files, const Target& target, OpenFile* begun)
    : format_(format),
      target_(target),
      files_(files),
      begun_(begun),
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
  const int64_t row = slice_start_ + row_in_slice;
  return context_.convert(columns_[attribute], NameStr(TupleDescAttr(target_.descriptor, attribute)->attname), row,
                          earlier_rows_ + row);
}

uint64_t FileCursor::bytes_read() const {
  return earlier_bytes_ + (open_.input != nullptr ? open_.input->bytes_read() : 0);
}

bool FileCursor::next_batch() {
  earlier_rows_ += std::exchange(batch_rows_, 0);
  slice_start_ = 0;
  Reader* reader = flat_ != nullptr ? flat_.get() : open_.reader.get();
  const FileBatch* batch = reader != nullptr ? reader->next() : nullptr;
  if (batch == nullptr) return false;
  batch_rows_ = batch->rows;
  for (SourceColumn& column : columns_) {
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
  const std::vector<int> selected = fields_read_by(columns_);
  open_.reader->select(selected);
  if (format_ == Format::kParquet) flat_ = open_flat_reader(*open_.input, open_.reader->fields(), selected);
  MemoryContextSwitchTo(outer);
  return true;
}

void FileCursor::open_input(size_t index) {
  open_ = files_ != nullptr   ? files_->open(index, format_)
          : begun_ != nullptr ? std::move(*begun_)
                              : open_client_file(format_, list_length(target_.attnums));
  context_.set_name(open_.input->name());
}

void FileCursor::close_input() {
  flat_.reset();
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
  context_.run([this] {
    const std::vector<Field>& fields = open_.reader->fields();
    const std::span<int> field_of = match_columns(fields, target_.descriptor, target_.attnums, target_.rule);
    for (int i = 0; i < target_.descriptor->natts; ++i) {
      columns_[i] = {};
      const bool is_lacking = field_of[i] == kNoField;
      if (is_lacking && !(target_.rule.may_lack_listed && list_member_int(target_.attnums, i + 1))) continue;
      columns_[i] = SourceColumn::bind(is_lacking ? nullptr : &fields[field_of[i]], field_of[i],
                                       *TupleDescAttr(target_.descriptor, i));
    }
  });
}

OpenFile open_client_file(Format format, int columns) {
  OpenFile file{.input = open_client_input(columns)};
  file.reader = open_reader(*file.input, format);
  return file;
}

}  // namespace colonnade::interchange
