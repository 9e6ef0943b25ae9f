#pragma once

#include <tuple>
#include <vector>

#include "exec/join/join_table.h"

namespace colonnade::exec {

// A semi join returns the rows of one side. But the planner may use a key of the other side above it, in the place of
// the one that it equals.
struct EqualColumns {
  int absent;
  int present;

  auto fields() { return std::tie(absent, present); }
};

// Pairs of a probe row and a build row. It has the probe side's columns, then the build side's.
class JoinedBatch final : public Batch {
 public:
  JoinedBatch(JoinTable& table, std::vector<ValueType> types, int probe_width, std::span<const EqualColumns> equals)
      : table_(table), types_(std::move(types)), probe_width_(probe_width), equals_(equals) {}

  // A side that is null has NULL in all columns that equal no other.
  Batch& of(Batch* probe, Rows probe_rows, const uint32_t* build_rows, Arena& arena) {
    start(probe_rows.size, arena, (probe != nullptr && probe->is_heavy()) || table_.rows().is_heavy());
    probe_ = probe;
    probe_rows_ = probe_rows;
    build_rows_ = build_rows;
    probe_origin_ = table_.has_unique_keys() ? 0 : new_dictionary();
    return *this;
  }

  Summary summary(int index) override {
    return index < probe_width_ && probe_ != nullptr ? probe_->summary(index).of_any_rows() : Summary{};
  }

  uint64_t origin(int index) override {
    if (index >= probe_width_) return build_rows_ == nullptr ? 0 : table_.identity();
    if (probe_ == nullptr) return 0;
    const uint64_t earlier = probe_->origin(index);
    return earlier != 0 ? earlier : probe_origin_;
  }

  Vector origin_rows(int index, Rows rows, Arena& arena) override {
    const bool from_probe = index < probe_width_;
    if (from_probe && probe_->origin(index) != 0)
      return probe_->origin_rows(index, compose(probe_rows_, rows, arena), arena);
    auto* numbers = arena.array<int64_t>(rows.size);
    for (uint32_t i = 0; i < rows.size; ++i) numbers[i] = from_probe ? probe_rows_[rows[i]] : build_rows_[rows[i]];
    Vector codes{.size = rows.size, .form = Form::kCodes, .dictionary = origin(index), .words = numbers};
    return codes.within({0, int64_t{from_probe ? probe_->size() : table_.rows().size()} - 1});
  }

  std::optional<StoredColumn> stored(int index, Rows rows, Arena& arena) override {
    if (index >= probe_width_ || probe_ == nullptr) return std::nullopt;
    return probe_->stored(index, compose(probe_rows_, rows, arena), arena);
  }

 private:
  Vector fetch(int index, Rows rows, Arena& arena) override {
    const bool from_probe = index < probe_width_;
    if (from_probe ? probe_ == nullptr : build_rows_ == nullptr) {
      const auto equal = std::ranges::find(equals_, index, &EqualColumns::absent);
      return equal == equals_.end() ? all_null(types_[index], rows.size, arena) : column(equal->present, rows, arena);
    }
    if (from_probe) return probe_->column(index, compose(probe_rows_, rows, arena), arena);
    const uint32_t* build_rows = rows.is_all() ? build_rows_ : pick(build_rows_, rows.positions, rows.size, arena);
    return table_.column(index - probe_width_, {build_rows, rows.size}, arena);
  }

  JoinTable& table_;
  std::vector<ValueType> types_;
  int probe_width_;
  std::span<const EqualColumns> equals_;
  Batch* probe_ = nullptr;
  Rows probe_rows_;
  const uint32_t* build_rows_ = nullptr;
  uint64_t probe_origin_ = 0;
};

}  // namespace colonnade::exec
