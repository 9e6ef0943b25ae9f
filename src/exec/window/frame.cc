#include "exec/window/frame.h"

#include <numeric>

#include "pg/boundary.h"

extern "C" {
#include "datatype/timestamp.h"
#include "nodes/parsenodes.h"
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

constexpr int64_t kFarthest = int64_t{1} << 61;

template <class Choose>
const int64_t* combine(const int64_t* a, const int64_t* b, const WindowBlock& block, Choose choose) {
  auto* __restrict chosen = block.arena().array<int64_t>(block.size());
  for (uint32_t row = 0; row < block.size(); ++row) chosen[row] = choose(a[row], b[row]);
  return chosen;
}

const int64_t* earlier(const int64_t* a, const int64_t* b, const WindowBlock& block) {
  return combine(a, b, block, [](int64_t x, int64_t y) { return std::min(x, y); });
}

const int64_t* later(const int64_t* a, const int64_t* b, const WindowBlock& block) {
  return combine(a, b, block, [](int64_t x, int64_t y) { return std::max(x, y); });
}

const RowOrder::Key* last_key(const FramePlan& plan, const RowOrder& order) {
  return plan.key_count == 0 ? nullptr : &order.keys()[plan.key_count - 1];
}

}  // namespace

FrameEdge::FrameEdge(const FramePlan& plan, bool is_end, Expr* offset, const RowOrder::Key* order, const RowStore& rows,
                     Compiler& compiler)
    : options_(plan.options),
      is_end_(is_end),
      is_unbounded_(
          (options_ & (is_end ? FRAMEOPTION_END_UNBOUNDED_FOLLOWING : FRAMEOPTION_START_UNBOUNDED_PRECEDING)) != 0),
      precedes_((options_ & (is_end ? FRAMEOPTION_END_OFFSET_PRECEDING : FRAMEOPTION_START_OFFSET_PRECEDING)) != 0),
      offset_(offset == nullptr ? nullptr : compiler.compile_constant(offset)),
      order_(order),
      collation_(plan.in_range_collation) {
  if (offset == nullptr || (options_ & FRAMEOPTION_RANGE) == 0) return;
  key_type_ = rows.column(order->column).type();
  pg_call([&] { fmgr_info(is_end ? plan.end_in_range : plan.start_in_range, &in_range_); });
}

void FrameEdge::check_offset() {
  if (offset_ == nullptr) return;
  const std::string subject = is_end_ ? "frame ending offset" : "frame starting offset";
  if (offset_->value().is_null(0)) throw Error{ERRCODE_NULL_VALUE_NOT_ALLOWED, subject + " must not be null"};
  if ((options_ & FRAMEOPTION_RANGE) != 0) return find_fixed_distance();
  if (offset_->value().words[0] < 0)
    throw Error{ERRCODE_INVALID_PRECEDING_OR_FOLLOWING_SIZE, subject + " must not be negative"};
}

// Near the ends of time, and for a negative offset, PostgreSQL's function raises an error.
void FrameEdge::find_fixed_distance() {
  constexpr int32_t kMaxDays = 100'000;
  const Vector& offset = offset_->value();
  offset_arena_.reset();
  offset_datum_ = to_datum(offset, 0, offset_->type(), offset_arena_);
  fixed_distance_.reset();
  ordinary_words_ = {-kFarthest, kFarthest};
  const Oid function = in_range_.fn_oid;
  const bool is_date = function == F_IN_RANGE_DATE_DATE_INTERVAL_BOOL_BOOL;
  const bool has_zone = function == F_IN_RANGE_TIMESTAMPTZ_TIMESTAMPTZ_INTERVAL_BOOL_BOOL;
  if (builtin_name(function).starts_with("in_range_int") && offset.has_words()) {
    fixed_distance_ = offset.words[0];
  } else if (is_date || has_zone || function == F_IN_RANGE_TIMESTAMP_TIMESTAMP_INTERVAL_BOOL_BOOL) {
    const auto span = from_bytes<Interval>(offset.bytes_at(0));
    if (span.month != 0 || span.day < 0 || span.day > (has_zone ? 0 : kMaxDays) || span.time < 0 ||
        span.time > (is_date ? 0 : kMaxDays * USECS_PER_DAY))
      return;
    const int64_t day = is_date ? 1 : USECS_PER_DAY;
    fixed_distance_ = span.day * day + span.time;
    ordinary_words_ = {-10 * kMaxDays * day, 100 * kMaxDays * day};
  }
  if (fixed_distance_ < 0 || fixed_distance_ > kFarthest) fixed_distance_.reset();
}

void FrameEdge::restart() {
  position_ = 0;
  keys_.clear();
}

const int64_t* FrameEdge::of(const WindowBlock& block, const TieStarts* peer_starts) {
  if (is_unbounded_) return is_end_ ? block.partitions.ends : block.partitions.begins;
  if ((options_ & FRAMEOPTION_ROWS) != 0) return by_rows(block);
  if (offset_ == nullptr) return is_end_ ? block.peers.ends : block.peers.begins;
  return (options_ & FRAMEOPTION_GROUPS) != 0 ? by_groups(block, *peer_starts) : by_range(block);
}

const int64_t* FrameEdge::by_rows(const WindowBlock& block) const {
  const int64_t distance = offset_ == nullptr ? 0 : std::min(offset_->value().words[0], kFarthest);
  const int64_t first = block.first + (precedes_ ? -distance : distance) + (is_end_ ? 1 : 0);
  const auto [begins, ends] = block.partitions;
  auto* __restrict edges = block.arena().array<int64_t>(block.size());
  for (uint32_t row = 0; row < block.size(); ++row)
    edges[row] = std::min(std::max(first + row, begins[row]), ends[row]);
  return edges;
}

const int64_t* FrameEdge::by_groups(const WindowBlock& block, const TieStarts& peer_starts) {
  const int64_t distance = std::min(offset_->value().words[0], kFarthest);
  const int64_t wanted = (precedes_ ? -distance : distance) + (is_end_ ? 1 : 0);
  auto* edges = block.arena().array<int64_t>(block.size());
  for (uint32_t row = 0; row < block.size(); ++row) {
    const int64_t current = block.first + row;
    if (current == block.partitions.begins[row]) {
      position_ = current;
      groups_ahead_ = 0;
    } else if (current == block.peers.begins[row]) {
      --groups_ahead_;
    }
    for (; groups_ahead_ < wanted && position_ < block.partitions.ends[row]; ++groups_ahead_)
      position_ = peer_starts.after(position_);
    edges[row] = position_;
  }
  return edges;
}

// Whether a row comes before the current row's edge. A NULL is in the range of other NULLs alone.
inline bool FrameEdge::is_before(const Vector& keys, uint32_t row, const Vector& current_keys, uint32_t current,
                                 Arena& arena) {
  if (keys.is_null(row) || current_keys.is_null(current))
    return order_->compare(keys, row, current_keys, current) < (is_end_ ? 1 : 0);
  const bool descends = order_->ordering->descending();
  const bool subtracts = precedes_ != descends;
  const bool at_most = is_end_ != descends;
  const auto is_ordinary = [this](int64_t word) { return word >= ordinary_words_.min && word <= ordinary_words_.max; };
  if (fixed_distance_ && is_ordinary(current_keys.words[current])) {
    const int64_t limit = current_keys.words[current] + (subtracts ? -*fixed_distance_ : *fixed_distance_);
    return (at_most ? keys.words[row] <= limit : keys.words[row] >= limit) == is_end_;
  }
  arena.reset();
  const Datum value = to_datum(keys, row, key_type_, arena);
  const Datum base = to_datum(current_keys, current, key_type_, arena);
  bool is_in_range = false;
  pg_call([&] {
    CHECK_FOR_INTERRUPTS();
    scratch_.run([&] {
      is_in_range = DatumGetBool(FunctionCall5Coll(&in_range_, collation_, value, base, offset_datum_,
                                                   BoolGetDatum(subtracts), BoolGetDatum(at_most)));
    });
  });
  return is_in_range == is_end_;
}

const int64_t* FrameEdge::by_range(const WindowBlock& block) {
  const Vector& current_keys = block.rows.column(order_->column);
  const int bits = block.all_rows.block_bits();
  int64_t loaded = -1;
  const Vector* keys = nullptr;
  Arena datums;
  auto* edges = block.arena().array<int64_t>(block.size());
  for (uint32_t row = 0; row < block.size(); ++row) {
    const bool is_first_peer = block.first + row == block.peers.begins[row];
    for (position_ = std::max(position_, block.partitions.begins[row]);
         is_first_peer && position_ < block.partitions.ends[row]; ++position_) {
      if (position_ >> bits != loaded) {
        check_interrupts();
        keys = &keys_
                    .get(loaded = position_ >> bits,
                         [&](Keys& entry) {
                           entry.arena.reset();
                           WindowRows::Picked picked;
                           entry.values = picked.block(block.all_rows, loaded, entry.arena).column(order_->column);
                         })
                    .values;
      }
      if (!is_before(*keys, position_ - (loaded << bits), current_keys, row, datums)) break;
    }
    edges[row] = position_;
  }
  return edges;
}

Frame::Frame(const FramePlan& plan, std::span<Expr* const> offsets, const RowOrder& order, const RowStore& rows,
             Compiler& compiler)
    : options_(plan.options),
      start_(plan, false, offsets[0], last_key(plan, order), rows, compiler),
      end_(plan, true, offsets[1], last_key(plan, order), rows, compiler) {}

bool Frame::needs_peers() const {
  constexpr int kUnbounded = FRAMEOPTION_START_UNBOUNDED_PRECEDING | FRAMEOPTION_END_UNBOUNDED_FOLLOWING;
  return (options_ & (FRAMEOPTION_EXCLUDE_GROUP | FRAMEOPTION_EXCLUDE_TIES)) != 0 ||
         ((options_ & FRAMEOPTION_ROWS) == 0 && (options_ & kUnbounded) != kUnbounded);
}

void Frame::check_offsets() {
  start_.check_offset();
  end_.check_offset();
}

void Frame::restart() {
  start_.restart();
  end_.restart();
}

std::span<const Stretches> Frame::of(const WindowBlock& block, const TieStarts* peer_starts) {
  const int64_t* begins = start_.of(block, peer_starts);
  const int64_t* ends = later(begins, end_.of(block, peer_starts), block);
  auto* parts = block.arena().filled<Stretches>(3, {begins, ends});
  if ((options_ & FRAMEOPTION_EXCLUSION) == 0) return {parts, 1};

  auto* positions = block.arena().array<int64_t>(block.size() + 1);
  std::iota(positions, positions + block.size() + 1, block.first);
  const Stretches current{positions, positions + 1};
  const auto within_frame = [&](Stretches rows) -> Stretches {
    return {earlier(later(rows.begins, begins, block), ends, block),
            earlier(later(rows.ends, begins, block), ends, block)};
  };
  const Stretches excluded = within_frame((options_ & FRAMEOPTION_EXCLUDE_CURRENT_ROW) != 0 ? current : block.peers);
  size_t count = 0;
  parts[count++] = {begins, excluded.begins};
  if ((options_ & FRAMEOPTION_EXCLUDE_TIES) != 0) parts[count++] = within_frame(current);
  parts[count++] = {excluded.ends, ends};
  return {parts, count};
}

}  // namespace colonnade::exec
