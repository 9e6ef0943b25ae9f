#pragma once

#include <vector>

#include "exec/join/join_table.h"

namespace colonnade::exec {

// Pairs of a probe row and a build row. It has the probe side's columns, then the build side's.
class JoinedBatch final : public Batch {
 public:
  JoinedBatch(JoinTable& table, std::vector<ValueType> types, int probe_width)
      : table_(table), types_(std::move(types)), probe_width_(probe_width) {}

  // A side that is null has NULL in all columns.
  Batch& of(Batch* probe, Rows probe_rows, const uint32_t* build_rows, Arena& arena) {
    start(probe_rows.size, arena, (probe != nullptr && probe->is_heavy()) || table_.rows().is_heavy());
    probe_ = probe;
    probe_rows_ = probe_rows;
    build_rows_ = build_rows;
    return *this;
  }

  Summary summary(int index) override {
    return {.no_nulls = index < probe_width_ && probe_ != nullptr && probe_->summary(index).no_nulls};
  }

 private:
  Vector fetch(int index, Rows rows, Arena& arena) override {
    const bool from_probe = index < probe_width_;
    if (from_probe ? probe_ == nullptr : build_rows_ == nullptr) return all_null(types_[index], rows.size, arena);
    if (from_probe) return probe_->column(index, compose(probe_rows_, rows, arena), arena);
    const uint32_t* build_rows = rows.is_all() ? build_rows_ : pick(build_rows_, rows.positions, rows.size, arena);
    return table_.column(index - probe_width_, {build_rows, rows.size}, arena);
  }

  JoinTable& table_;
  std::vector<ValueType> types_;
  int probe_width_;
  Batch* probe_ = nullptr;
  Rows probe_rows_;
  const uint32_t* build_rows_ = nullptr;
};

}  // namespace colonnade::exec
