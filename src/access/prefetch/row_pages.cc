// A value is three dependent reads away from its row group's directory entry: the group's first page locates the
// column's segment, whose *layout* (header and vector descriptors) locates the vector's data.
#include <algorithm>
#include <array>
#include <span>

#include "access/prefetch/row_pages.h"
#include "pg/index_settings.h"
#include "storage/delta_tree.h"

namespace colonnade::access {
namespace {

using codec::kVectorRows;
using storage::Extent;
using storage::GroupReader;
using storage::GroupShape;
using storage::RowRange;

// Up to this many adjacent pages cost about as much as one, so they are read without asking which of them is needed.
constexpr uint32_t kCheapPages = 8;
// How many steps' layouts are read together, once one had to be waited for.
constexpr uint64_t kLayoutSteps = 32;
constexpr size_t kSweptVectors = 8192;

// Pages to be read together, now.
class PageBatch {
 public:
  explicit PageBatch(Relation table) : table_(table) {}

  void want(Extent extent) {
    for (BlockNumber block = extent.start; block < extent.end(); ++block) {
      if (!is_cached(table_, block)) pages_.push_back({block, 1});
    }
  }

  void read(GroupReader& group) {
    std::ranges::sort(pages_, {}, &Extent::start);
    const std::span distinct(pages_.begin(), std::ranges::unique(pages_, {}, &Extent::start).begin());
    if (distinct.size() > 1 && is_slow_to_read(distinct[0].start)) group.read_ahead(distinct);
    pages_.release();
  }

 private:
  bool is_slow_to_read(BlockNumber block) const {
    MissSampler sampler;
    if (sampler.are_misses_slow()) return true;
    ReleaseBuffer(ReadBuffer(table_, block));
    return sampler.are_misses_slow();
  }

  Relation table_;
  pg::Array<Extent> pages_;
};

template <class Visit>
void for_each_column(Relation table, const GroupShape& group, ColumnChoice columns, Visit visit) {
  for (int index = columns.first; index < std::min<int>(columns.end, group.columns); ++index) {
    const bool is_chosen = columns.flags == nullptr || columns.flags[index];
    if (is_chosen && !TupleDescCompactAttr(RelationGetDescr(table), index)->attisdropped) visit(index);
  }
}

// For the positions [first, end), which lie in one vector. True if the pages serve for all of that vector.
template <class Pages>
bool want_values(GroupReader& group, int column, uint32_t first, uint32_t end, Pages& pages) {
  bool serves_all = true;
  if (group.column(column)->documents() != nullptr)
    group.for_each_part(column, ~codec::DocumentReader::NodeSet(),
                        [&](int part) { serves_all = want_values(group, part, first, end, pages) && serves_all; });
  if (const Extent shared = group.shared_pages_of(column); shared.count <= kCheapPages) pages.want(shared);
  const Extent data = group.pages_of(column, first / kVectorRows);
  if (data.count <= kCheapPages) {
    pages.want(data);
    return serves_all;
  }
  // Long values. Their offsets come first, and each is about where it would be if all had one length.
  const uint32_t vector_start = first - first % kVectorRows;
  const uint32_t rows = std::min(kVectorRows, group.shape().rows - vector_start);
  const uint32_t slack = 1 + data.count / 128;
  const uint32_t low = (first - vector_start) * data.count / rows;
  const uint32_t high = std::min((end - vector_start) * data.count / rows + 1 + slack, data.count);
  pages.want(Extent{data.start, 1});
  pages.want(Extent{data.start + low - std::min(low, slack), high - low + std::min(low, slack)});
  return false;
}

}  // namespace

bool RowPages::list_pages(uint64_t step, PageStream& stream) {
  const std::optional<RowRange> rows = rows_at(step);
  if (!rows) return false;
  list_delta_leaves(*rows, stream);
  if (are_values_listed(*rows)) return true;

  const int64_t missed = pages_missed();
  list_values(*rows, stream);
  if (pages_missed() != missed && step + 1 >= layouts_end_) read_layouts_from(step + 1);
  return true;
}

void RowPages::begin_sweep() { std::fill_n(swept_values_.extend(kSweptVectors), kSweptVectors, RowRange{}); }

bool RowPages::are_values_listed(RowRange rows) const {
  const auto covers = [&](RowRange listed) { return listed.contains(rows.begin) && rows.end <= listed.end; };
  if (covers(listed_values_)) return true;
  const size_t slot = uint64_t(rows.begin) / kVectorRows;
  return !swept_values_.empty() &&
         (covers(swept_values_[slot % kSweptVectors]) || covers(swept_values_[(slot - 1) % kSweptVectors]));
}

void RowPages::note_values_listed(RowRange rows) {
  listed_values_ = rows;
  if (!swept_values_.empty()) swept_values_[uint64_t(rows.begin) / kVectorRows % kSweptVectors] = rows;
}

void RowPages::list_delta_leaves(RowRange rows, PageStream& stream) {
  if (listed_leaf_.contains(rows.begin)) rows.begin = listed_leaf_.end;
  for (; !rows.empty(); rows.begin = listed_leaf_.end) {
    const Buffer buffer = lock_node(table_, storage::kDeltaTree, rows.begin, 1, BUFFER_LOCK_SHARE);
    const storage::TreeNode parent(buffer);
    const uint32_t next = parent.upper_bound(rows.begin);
    const storage::Downlink leaf = parent.item<storage::Downlink>(next - 1);
    listed_leaf_ = {leaf.key.row(), next < parent.size() ? parent.key(next).row() : parent.range().end};
    UnlockReleaseBuffer(buffer);
    stream.want(leaf.child);
  }
}

void RowPages::list_values(RowRange rows, PageStream& stream) {
  if (columns_.first == columns_.end) return;
  for (const storage::GroupEntry* entry; !rows.empty() && (entry = directory_.find(rows)) != nullptr;
       rows.begin = entry->end) {
    if (!entry->is_group()) continue;
    GroupReader& group = open(entry->shape);
    const uint32_t end = group.position_from(std::min(rows.end, entry->end));
    for (uint32_t first = group.position_from(rows.begin); first < end;) {
      const uint32_t vector_start = first - first % kVectorRows;
      const uint32_t vector_end = std::min(vector_start + kVectorRows, entry->shape.rows);
      bool is_whole = true;
      for_each_column(table_, entry->shape, columns_, [&](int column) {
        is_whole &= want_values(group, column, first, std::min(end, vector_end), stream);
      });
      if (is_whole) note_values_listed({group.row_at(vector_start), group.row_at(vector_end - 1) + 1});
      first = vector_end;
    }
  }
}

// In a large table, scattered rows each have a group of their own, and waiting for each one's layout in turn would
// take longer than all the other reads.
void RowPages::read_layouts_from(uint64_t step) {
  struct Place {
    GroupShape group;
    uint32_t vector;  // In a group with gaps, this one or an earlier one.
  };
  std::array<Place, kLayoutSteps> places;
  size_t count = 0;
  layouts_end_ = step + kLayoutSteps;
  for (std::optional<RowRange> rows; step < layouts_end_ && (rows = rows_at(step)); ++step) {
    const storage::GroupEntry* entry = directory_.find(*rows);
    if (entry == nullptr || !entry->is_group()) continue;
    const uint64_t position = std::max(rows->begin, entry->shape.base) - entry->shape.base;
    places[count++] = {entry->shape, uint32_t(std::min<uint64_t>(position, entry->shape.rows - 1) / kVectorRows)};
  }
  if (count == 0) return;

  PageBatch batch(table_);
  for (const Place& place : std::span(places.data(), count)) batch.want({place.group.start, 1});
  batch.read(open(places[0].group));
  for (const Place& place : std::span(places.data(), count)) {
    GroupReader& group = open(place.group);
    for_each_column(table_, place.group, columns_,
                    [&](int column) { batch.want(group.layout_pages_of(column, place.vector)); });
  }
  batch.read(groups_.get());
}

// Pins on other groups would only take from the stream's share.
GroupReader& RowPages::open(const GroupShape& shape) {
  if (groups_.get().shape() != shape) groups_.close();
  return groups_.open(table_, shape);
}

void RowPages::release() {
  groups_.destroy();
  listed_leaf_ = listed_values_ = {};
  layouts_end_ = 0;
}

void read_columns_together(GroupReader& group, uint32_t position, ColumnChoice columns) {
  Relation table = group.table();
  if (group.is_sequential() || !pg::prefetches(table)) return;
  PageBatch batch(table);
  for_each_column(table, group.shape(), columns,
                  [&](int column) { batch.want(group.layout_pages_of(column, position / kVectorRows)); });
  batch.read(group);
  for_each_column(table, group.shape(), columns,
                  [&](int column) { want_values(group, column, position, position + 1, batch); });
  batch.read(group);
}

}  // namespace colonnade::access
