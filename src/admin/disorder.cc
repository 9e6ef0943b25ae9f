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
  for (const Part& part : sorted) keep_if_apart(part);
  drop_disturbed();
  ExecDropSingleTupleTableSlot(slot_);
}

template <class Visit>
void Disorder::visit_keys(RowRange rows, Visit visit) {
  access::visit_rows(table_, snapshot_, rows, stride_, slot_, [&] {
    comparer_.read(slot_, key_);
    visit();
  });
}

void Disorder::read_part(RowRange rows, pg::Array<Part>& sorted) {
  Part part{rows};
  visit_keys(rows, [&] {
    if (part.count++ == 0) {
      part.least = comparer_.copy(key_);
      part.greatest = comparer_.copy(key_);
    }
    const int order = part.disturbed ? 0 : comparer_.compare(part.greatest, key_);
    part.disturbed |= order > 0;
    if (order < 0) comparer_.free(std::exchange(part.greatest, comparer_.copy(key_)));
  });
  rows_read_ += part.count;
  if (stride_ == 1) access::report_rows_done(int64(rows.end));
  if (part.disturbed) {
    misplaced_.push_back(rows);
  } else if (part.count > 0) {
    sorted.push_back(part);
  }
}

size_t Disorder::parts_before(const NullableDatum* key) const {
  const auto ends_by_key = [&](const Part& part) { return comparer_.compare(part.greatest, key) <= 0; };
  return std::ranges::partition_point(in_place_, ends_by_key) - in_place_.begin();
}

void Disorder::keep_if_apart(const Part& part) {
  const size_t place = parts_before(part.least);
  if (place < in_place_.size() && comparer_.compare(in_place_[place].least, part.greatest) < 0) {
    misplaced_.push_back(part.rows);
    return;
  }
  in_place_.push_back(part);
  std::rotate(&in_place_[place], &in_place_.back(), in_place_.end());
}

void Disorder::drop_disturbed() {
  if (in_place_.empty()) return;
  for (const RowRange rows : misplaced_) {
    visit_keys(rows, [&] {
      const size_t place = parts_before(key_);
      if (place < in_place_.size() && comparer_.compare(in_place_[place].least, key_) < 0)
        in_place_[place].disturbed = true;
    });
  }
  for (const Part& part : in_place_) {
    if (part.disturbed) misplaced_.push_back(part.rows);
  }
  in_place_.truncate(in_place_.size() - std::ranges::remove_if(in_place_, &Part::disturbed).size());
}

uint64_t Disorder::rows_in_place() const {
  uint64_t rows = 0;
  for (const Part& part : in_place_) rows += part.count;
  return rows;
}

}  // namespace colonnade::admin
