#include "vector/row_gatherer.h"

namespace colonnade {

RowGatherer::RowGatherer(TupleDesc descriptor, std::vector<int> columns) : columns_(std::move(columns)) {
  for (const int column : columns_) types_.push_back(ValueType::of(TupleDescAttr(descriptor, column)->atttypid));
}

void RowGatherer::start() {
  arena_.reset();
  size_ = 0;
  expansion_ = 0;
  heavy_ = false;
}

void RowGatherer::start_builders() {
  builders_.clear();
  for (const ValueType& type : types_) builders_.emplace_back(type, kBatchRows, arena_);
  byte_limit_ = arena_.bytes() + kExpansionBudget;
}

void RowGatherer::add(TupleTableSlot* slot) {
  if (size_++ == 0) start_builders();
  if (columns_.empty()) return;
  slot_getsomeattrs(slot, columns_.back() + 1);
  for (size_t i = 0; i < columns_.size(); ++i) {
    const size_t expansion = builders_[i].append(slot->tts_values[columns_[i]], slot->tts_isnull[columns_[i]]);
    expansion_ += expansion;
    heavy_ = heavy_ || expansion > kHeavyValue;
  }
}

Batch& RowGatherer::finish() {
  vectors_.resize(columns_.empty() ? 0 : columns_.back() + 1);
  for (size_t i = 0; i < columns_.size(); ++i) vectors_[columns_[i]] = builders_[i].finish();
  return batch_.of(vectors_, size_, arena_, heavy_);
}

}  // namespace colonnade
