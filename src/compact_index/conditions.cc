#include "compact_index/conditions.h"

#include <algorithm>

#include "vector/datum_parts.h"

extern "C" {
#include "access/nbtree.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
}

namespace colonnade::compact_index {
namespace {

constexpr NullableDatum kNull{0, true};

}  // namespace

ValueOrder Conditions::order_between(int column, Oid left, Oid right) const {
  Relation index = shape_->index();
  if (left == index->rd_opcintype[column] && right == left) return shape_->order(column);
  const Oid function = get_opfamily_proc(index->rd_opfamily[column], left, right, BTORDER_PROC);
  if (!OidIsValid(function))
    elog(ERROR, "index \"%s\" can't compare types %u and %u", RelationGetRelationName(index), left, right);
  auto* info = pg::make_zeroed<FmgrInfo>(1);
  fmgr_info(function, info);
  return shape_->order(column).with(info);
}

// Without its NULLs.
std::span<Datum> Conditions::sorted_elements(const Condition& condition, Datum array) {
  if (arrays_ == nullptr) arrays_ = AllocSetContextCreate(context_, "colonnade scan keys", ALLOCSET_SMALL_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(arrays_);
  ArrayType* elements = DatumGetArrayTypeP(array);
  int16 length = 0;
  bool by_value = false;
  char alignment = 0;
  get_typlenbyvalalign(ARR_ELEMTYPE(elements), &length, &by_value, &alignment);
  Datum* values = nullptr;
  bool* nulls = nullptr;
  int count = 0;
  deconstruct_array(elements, ARR_ELEMTYPE(elements), length, by_value, alignment, &values, &nulls, &count);
  size_t kept = 0;
  for (int i = 0; i < count; ++i) {
    if (!nulls[i]) values[kept++] = by_value ? word_of(values[i], length) : values[i];
  }
  ValueOrder order = order_between(condition.column, condition.type, condition.type);
  const auto compare = [](const void* a, const void* b, void* by) {
    return static_cast<const ValueOrder*>(by)->compare(*static_cast<const Datum*>(a), *static_cast<const Datum*>(b));
  };
  qsort_interruptible(values, kept, sizeof(Datum), compare, &order);
  MemoryContextSwitchTo(caller);
  return {values, std::unique(values, values + kept, [&](Datum a, Datum b) { return order.compare(a, b) == 0; })};
}

bool Conditions::add(const ScanKeyData& key) {
  if (conditions_.size() == room_.size()) room_.push_back({});
  conditions_ = {room_.begin(), conditions_.size() + 1};
  Condition& condition = conditions_.back();
  condition.breaks_tie = false;
  const int column = key.sk_attno - 1;
  const Oid stored_type = shape_->index()->rd_opcintype[column];
  const Oid type = OidIsValid(key.sk_subtype) ? key.sk_subtype : stored_type;
  if (condition.column != column || condition.type != type) {
    MemoryContext caller = MemoryContextSwitchTo(context_);
    condition = {.column = column, .order = order_between(column, stored_type, type), .type = type};
    MemoryContextSwitchTo(caller);
  }
  if ((key.sk_flags & SK_ISNULL) != 0) {
    condition.kind = (key.sk_flags & SK_SEARCHNULL) != 0 ? Kind::kIsNull : Kind::kIsNotNull;
    return (key.sk_flags & (SK_SEARCHNULL | SK_SEARCHNOTNULL)) != 0;
  }
  const bool is_greater = key.sk_strategy > BTEqualStrategyNumber;
  condition.kind = key.sk_strategy == BTEqualStrategyNumber   ? Kind::kOneOf
                   : is_greater == (condition.order.sign > 0) ? Kind::kFrom
                                                              : Kind::kUpTo;
  condition.is_inclusive = key.sk_strategy != BTLessStrategyNumber && key.sk_strategy != BTGreaterStrategyNumber;
  condition.value = key.sk_argument;
  condition.values = {};
  if ((key.sk_flags & SK_SEARCHARRAY) == 0) return true;
  condition.values = sorted_elements(condition, key.sk_argument);
  if (condition.values.empty()) return false;
  condition.value = condition.kind == Kind::kFrom ? condition.values.front() : condition.values.back();
  return true;
}

// (a, b) > (1, 2) is a >= 1, and b > 2 where a = 1.
bool Conditions::add_row(const ScanKeyData* member) {
  if (!add(*member)) return false;
  for (; (member->sk_flags & SK_ROW_END) == 0; ++member) {
    const ScanKeyData& next = member[1];
    conditions_.back().is_inclusive = (next.sk_flags & SK_ISNULL) == 0;
    if ((next.sk_flags & SK_ISNULL) != 0) break;
    if (next.sk_attno != member->sk_attno + 1) return is_lossy_ = true;
    add(next);
    conditions_.back().breaks_tie = true;
  }
  return true;
}

bool Conditions::set(std::span<const ScanKeyData> keys) {
  if (arrays_ != nullptr) MemoryContextReset(arrays_);
  conditions_ = {};
  is_lossy_ = false;
  if (!std::ranges::is_sorted(keys, {}, &ScanKeyData::sk_attno)) elog(ERROR, "an index's scan keys are out of order");
  for (const ScanKeyData& key : keys) {
    const bool is_row = (key.sk_flags & SK_ROW_HEADER) != 0;
    if (!(is_row ? add_row(reinterpret_cast<const ScanKeyData*>(DatumGetPointer(key.sk_argument))) : add(key)))
      return false;
  }
  for (Condition& condition : conditions_) {
    if (condition.values.empty()) condition.values = {&condition.value, 1};
  }
  return true;
}

std::optional<Conditions::Edge> Conditions::first_edge(const Condition& condition, bool forward) {
  const ValueOrder* order = &condition.order;
  if (condition.kind == Kind::kIsNull) return Edge{{kNull, order}, true};
  if (condition.kind == Kind::kOneOf)
    return Edge{{{forward ? condition.values.front() : condition.values.back(), false}, order}, true};
  if (condition.kind == (forward ? Kind::kFrom : Kind::kUpTo))
    return Edge{{{condition.value, false}, order}, condition.is_inclusive};
  return order->nulls_first == forward ? std::optional(Edge{{kNull, order}, false}) : std::nullopt;
}

// The latest of its conditions' edges, as far as they can be compared. Any one of them would be right.
std::optional<Conditions::Edge> Conditions::first_edge_of(int column, bool forward) const {
  std::optional<Edge> best;
  bool best_has_stored_type = false;
  for (const Condition& condition : conditions_) {
    const std::optional<Edge> edge =
        condition.column == column && !condition.breaks_tie ? first_edge(condition, forward) : std::nullopt;
    if (!edge) continue;
    if (best && (best_has_stored_type || best->key.value.isnull || edge->key.value.isnull)) {
      NullableDatum known = best->key.value;
      if (!known.isnull && shape_->column(column).attbyval)
        known.value = word_of(known.value, shape_->column(column).attlen);
      const int order = condition.order.compare(known, edge->key.value) * (forward ? 1 : -1);
      if (order > 0 || (order == 0 && edge->is_inclusive)) continue;
    }
    best = edge;
    best_has_stored_type = condition.type == shape_->index()->rd_opcintype[column];
  }
  return best;
}

// For a mismatch, `next` is where the condition holds again. kEnd says that it never does, in this column.
Conditions::Verdict Conditions::test(const Condition& condition, NullableDatum value, bool forward, Edge& next) {
  const bool nulls_come_first = condition.order.nulls_first == forward;
  if (value.isnull || condition.kind == Kind::kIsNull) {
    if (value.isnull && condition.kind == Kind::kIsNull) return Verdict::kMatch;
    if (value.isnull != nulls_come_first) return Verdict::kEnd;
    next = first_edge(condition, forward).value_or(next);
    return Verdict::kMismatch;
  }
  if (condition.kind == Kind::kIsNotNull) return Verdict::kMatch;
  Datum edge = condition.value;
  if (const auto values = condition.values; condition.kind == Kind::kOneOf && values.size() > 1) {
    const auto is_before = [&](Datum listed) {
      return condition.order.compare(value.value, listed) > (forward ? 0 : -1);
    };
    const size_t place = std::ranges::partition_point(values, is_before) - values.begin();
    edge = values[forward ? std::min(place, values.size() - 1) : std::max<size_t>(place, 1) - 1];
  }
  const int order = condition.order.compare(value.value, edge) * (forward ? 1 : -1);
  if (order == 0 && condition.is_inclusive) return Verdict::kMatch;
  if (condition.kind == (forward ? Kind::kUpTo : Kind::kFrom)) return order < 0 ? Verdict::kMatch : Verdict::kEnd;
  if (order > 0) return condition.kind == Kind::kOneOf ? Verdict::kEnd : Verdict::kMatch;
  next = {{{edge, false}, &condition.order}, condition.is_inclusive};
  return Verdict::kMismatch;
}

// For a value that matches.
bool Conditions::has_later_values(int column, NullableDatum value, bool forward) const {
  if (value.isnull && shape_->order(column).nulls_first != forward) return false;
  return std::ranges::none_of(conditions_, [&](const Condition& condition) {
    if (condition.column != column || condition.breaks_tie || condition.kind == Kind::kIsNotNull ||
        condition.kind == (forward ? Kind::kFrom : Kind::kUpTo))
      return false;
    if (condition.kind == Kind::kIsNull) return true;
    const Datum last = condition.kind != Kind::kOneOf ? condition.value
                       : forward                      ? condition.values.back()
                                                      : condition.values.front();
    return condition.order.compare(value.value, last) == 0;
  });
}

// Adds the edge, and then those of the next columns.
void Conditions::extend(Place& place, std::optional<Edge> edge, bool forward) const {
  bool is_inclusive = true;
  for (; edge;
       edge = is_inclusive && place.count < shape_->key_count() ? first_edge_of(place.count, forward) : std::nullopt) {
    place.keys[place.count++] = edge->key;
    is_inclusive = edge->is_inclusive;
  }
  place.row = is_inclusive == forward ? storage::kFirstRow : storage::kRowLimit;
}

Place Conditions::start(bool forward) const {
  Place place;
  extend(place, first_edge_of(0, forward), forward);
  return place;
}

Conditions::Verdict Conditions::examine(const Entry& entry, bool forward, Place* next) const {
  for (bool is_tied = false; const Condition& condition : conditions_) {
    if (condition.breaks_tie) {
      const Condition& before = (&condition)[-1];
      is_tied = (is_tied || !before.breaks_tie) && before.order.compare(entry[before.column].value, before.value) == 0;
      if (!is_tied) continue;
    }
    int column = condition.column;
    Edge edge{};
    const Verdict verdict = test(condition, entry[column], forward, edge);
    if (verdict == Verdict::kMatch) [[likely]]
      continue;
    if (verdict == Verdict::kEnd) {
      do {
        if (--column < 0) return Verdict::kEnd;
      } while (!has_later_values(column, entry[column], forward));
      edge = {{entry[column], &shape_->order(column)}, false};
    }
    if (next != nullptr) {
      *next = shape_->place_of(entry);
      next->count = column;
      extend(*next, edge, forward);
    }
    return Verdict::kMismatch;
  }
  return Verdict::kMatch;
}

Place Conditions::next_chance(const Entry& entry, bool forward) const {
  Place place;
  examine(entry, forward, &place);
  return place;
}

}  // namespace colonnade::compact_index
