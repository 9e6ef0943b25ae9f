#include <algorithm>
#include <functional>

#include "access/progress.h"
#include "access/row_sample.h"
#include "admin/disorder.h"

namespace colonnade::admin {
namespace {

using storage::RowRange;

pg::Array<RowRange> list_parts(Relation table) {
  pg::Array<RowRange> parts;
  RowRange rest{storage::kFirstRow, storage::end_row(table)};
  storage::for_each_entry(table, rest, [&](const storage::GroupEntry& entry) {
    if (rest.begin < entry.key.row()) parts.push_back({rest.begin, entry.key.row()});
    parts.push_back(entry.range());
    rest.begin = entry.end;
  });
  if (!rest.empty()) parts.push_back(rest);
  return parts;
}

}  // namespace

Disorder::Disorder(Relation table, const access::RowOrder& order, Snapshot snapshot, uint64_t stride)
    : table_(table),
      snapshot_(snapshot),
      stride_(stride),
      comparer_(table, order),
      slot_(comparer_.make_slot()),
      key_(pg::make_zeroed<NullableDatum>(comparer_.size())) {
  pg::Array<Part> sorted;
  for (const RowRange rows : list_parts(table)) read_part(rows, sorted);
  // Of two sorted parts that overlap, the smaller one is taken for the newcomer.
  std::ranges::sort(sorted, std::greater<>(), &Part::count);
  for (const Part& part : sorted) {
    if (std::ranges::none_of(layers_, [&](Layer& layer) { return add_if_apart(layer, part); }))
      misplaced_.push_back(part.rows);
  }
  drop_disturbed();
  ExecDropSingleTupleTableSlot(slot_);
}

// Calls `visit(how many rows the key stands for)`. A small part is read more closely.
template <class Visit>
void Disorder::visit_keys(RowRange rows, Visit visit) {
  constexpr uint64_t kLeastSamples = 128;
  const uint64_t stride = std::min(stride_, access::stride_for(rows.end - rows.begin, kLeastSamples));
  access::visit_rows(table_, snapshot_, rows, stride, slot_, [&] {
    comparer_.read(slot_, key_);
    visit(stride);
  });
}

void Disorder::read_part(RowRange rows, pg::Array<Part>& sorted) {
  Part part{rows};
  visit_keys(rows, [&](uint64_t weight) {
    if (std::exchange(part.count, part.count + weight) == 0) {
      part.least = comparer_.copy(key_);
      part.greatest = comparer_.copy(key_);
    }
    const int order = part.moves ? 0 : comparer_.compare(part.greatest, key_);
    part.moves |= order > 0;
    if (order < 0) comparer_.free(std::exchange(part.greatest, comparer_.copy(key_)));
  });
  rows_ += part.count;
  if (stride_ == 1) access::report_rows_done(int64(rows.end));
  if (part.moves) {
    misplaced_.push_back(rows);
  } else if (part.count > 0) {
    sorted.push_back(part);
  }
}

size_t Disorder::parts_before(const Layer& layer, const NullableDatum* key) const {
  const auto ends_by_key = [&](const Part& part) { return comparer_.compare(part.greatest, key) <= 0; };
  return std::ranges::partition_point(layer, ends_by_key) - layer.begin();
}

bool Disorder::add_if_apart(Layer& layer, const Part& part) const {
  const size_t place = parts_before(layer, part.least);
  if (place < layer.size() && comparer_.compare(layer[place].least, part.greatest) < 0) return false;
  layer.push_back(part);
  std::rotate(&layer[place], &layer.back(), layer.end());
  return true;
}

// Calls `visit(part, rows)` for each key that lies strictly within a part of the first `layers`.
template <class Visit>
void Disorder::visit_intrusions(RowRange rows, size_t layers, Visit visit) {
  if (layers_[0].empty()) return;
  visit_keys(rows, [&](uint64_t weight) {
    for (const Layer& layer : std::span(layers_).first(layers)) {
      const size_t place = parts_before(layer, key_);
      if (place < layer.size() && comparer_.compare(layer[place].least, key_) < 0) visit(layer[place], weight);
    }
  });
}

void Disorder::drop_disturbed() {
  constexpr uint64_t kRowsPerIntruder = 16;
  const auto count = [](Part& part, uint64_t rows) {
    part.intruders += rows;
    part.moves = part.intruders * kRowsPerIntruder >= part.count;
  };
  const auto for_later_parts = [&](auto visit) {
    for (size_t layer = 1; layer < kLayers; ++layer) {
      for (Part& part : layers_[layer]) visit(part, layer);
    }
  };
  for (const RowRange rows : misplaced_) visit_intrusions(rows, kLayers, count);
  for_later_parts([&](const Part& part, size_t layer) { visit_intrusions(part.rows, layer, count); });
  // A part that moves is sorted together with its intruders.
  for_later_parts([&](Part& part, size_t layer) {
    if (!part.moves) visit_intrusions(part.rows, layer, [&](const Part& host, uint64_t) { part.moves |= host.moves; });
  });
  for (Layer& layer : layers_) {
    for (const Part& part : layer) {
      if (part.moves) misplaced_.push_back(part.rows);
    }
    layer.truncate(layer.size() - std::ranges::remove_if(layer, &Part::moves).size());
  }
}

uint64_t Disorder::rows_in_place() const {
  uint64_t rows = 0;
  for (const Layer& layer : layers_) {
    for (const Part& part : layer) rows += part.count;
  }
  return rows;
}

}  // namespace colonnade::admin
