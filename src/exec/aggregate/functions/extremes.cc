// Accumulators that keep one of their values.
#include "exec/aggregate/aggregate_function.h"
#include "exec/aggregate/functions/value_per_group.h"
#include "vector/column_store.h"
#include "vector/row_selection.h"
#include "vector/simd.h"

extern "C" {
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

// Of integers, and of floats by way of sortable_bits().
template <bool kGreatest>
class WordExtreme final : public ValuePerGroup<int64_t> {
 public:
  explicit WordExtreme(bool floats) : ValuePerGroup(kGreatest ? INT64_MIN : INT64_MAX), floats_(floats) {}

  void add(const Vector& values, Groups groups, Arena& arena) override {
    const int64_t* words = floats_ ? sortable(values.words, values.size, arena) : values.words;
    if (floats_) note_zeros(values, groups);
    if (groups.single) {
      const auto [min, max] = simd::min_max(words, values.size);
      add_summary({.extremes = Bounds{min, max}}, groups);
      return;
    }
    marks_.mark(groups);
    int64_t* __restrict best = values_.data();
#pragma GCC unroll 4
    for (uint32_t row = 0; row < groups.size; ++row) best[groups[row]] = better(best[groups[row]], words[row]);
  }

  bool accepts(const Summary& summary) const override { return summary.extremes.has_value(); }

  void add_summary(const Summary& summary, Groups groups) override {
    const Bounds extremes = summary.extremes.value_or(Bounds{});
    marks_.mark(groups);
    values_[groups[0]] = better(values_[groups[0]], kGreatest ? extremes.max : extremes.min);
  }

  Vector states(std::span<const uint32_t> groups, Arena& arena) override {
    int64_t* words = pick(values_.data(), groups.data(), groups.size(), arena);
    const uint8_t* nulls = marks_.unmarked(groups, arena);
    for (size_t i = 0; nulls != nullptr && i < groups.size(); ++i) words[i] = nulls[i] != 0 ? 0 : words[i];
    for (size_t i = 0; floats_ && i < groups.size(); ++i) words[i] = bits_of_sortable(words[i]);
    for (size_t i = 0; !last_zero_is_negative_.empty() && i < groups.size(); ++i) {
      const bool is_negative = groups[i] < last_zero_is_negative_.size() && last_zero_is_negative_[groups[i]] != 0;
      if (words[i] << 1 == 0) words[i] = is_negative ? kNegativeZero : 0;
    }
    return {.size = static_cast<uint32_t>(groups.size()), .words = words, .nulls = nulls};
  }

  void clear() override {
    ValuePerGroup::clear();
    last_zero_is_negative_.clear();
  }

 private:
  static constexpr int64_t kNegativeZero = INT64_MIN;

  // 0 and -0 are equal, and of equal floats PostgreSQL keeps the last.
  void note_zeros(const Vector& values, Groups groups) {
    if (simd::min_max(values.words, values.size).first != kNegativeZero && last_zero_is_negative_.empty()) return;
    last_zero_is_negative_.pad(values_.size(), 0);
    for (uint32_t row = 0; row < values.size; ++row) {
      if (values.words[row] << 1 == 0) last_zero_is_negative_[groups[row]] = values.words[row] == kNegativeZero ? 1 : 0;
    }
  }

  static int64_t better(int64_t a, int64_t b) { return kGreatest ? std::max(a, b) : std::min(a, b); }

  static const int64_t* sortable(const int64_t* bits, uint32_t size, Arena& arena) {
    auto* __restrict words = arena.array<int64_t>(size);
    for (uint32_t row = 0; row < size; ++row) words[row] = sortable_bits(bits[row]);
    return words;
  }

  bool floats_;
  GrowingArray<uint8_t> last_zero_is_negative_;  // Empty until there is such a zero.
};

// Keeps copies of values of any type, one for each group.
class KeptValues : public Accumulator {
 public:
  explicit KeptValues(const ValueType& type) : values_(type) {}

  void grow(uint32_t groups) override { entries_.pad(groups, kNone); }
  void clear() override {
    entries_.clear();
    values_.clear();
  }
  size_t bytes() const override { return entries_.bytes() + values_.bytes(); }

  Vector states(std::span<const uint32_t> groups, Arena& arena) override {
    if (values_.size() == 0) return all_null(values_.type(), groups.size(), arena);
    uint32_t* entries = pick(entries_.data(), groups.data(), groups.size(), arena);
    auto* nulls = arena.array<uint8_t>(groups.size());
    for (size_t i = 0; i < groups.size(); ++i) {
      nulls[i] = entries[i] == kNone ? 1 : 0;
      if (nulls[i] != 0) entries[i] = 0;
    }
    Vector values = values_.gather({entries, groups.size()}, arena);
    if (std::memchr(nulls, 1, groups.size()) != nullptr) values.nulls = nulls;
    return values;
  }

 protected:
  bool has_value(uint32_t group) const { return entries_[group] != kNone; }

  // The rows are of different groups.
  void keep(const Vector& values, Rows rows, Groups groups, Arena& arena) {
    for (uint32_t i = 0; i < rows.size; ++i) entries_[groups[rows[i]]] = values_.size() + i;
    values_.append(gather(values, rows, arena), arena);
    if (values_.size() > 2 * entries_.size()) drop_replaced(arena);
  }

  // Of each group that has rows here, the row that no later one `beats`.
  template <class Beats>
  Rows winners(Groups groups, Arena& arena, Beats beats) {
    leaders_.pad(entries_.size(), kNoRow);
    uint16_t* __restrict leaders = leaders_.data();
    for (uint32_t row = 0; row < groups.size; ++row) {
      uint16_t& leader = leaders[groups[row]];
      if (leader == kNoRow || beats(row, leader)) leader = row;
    }
    const Rows rows = rows_where(groups.size, arena, [&](uint32_t row) { return leaders[groups[row]] == row; });
    for (uint32_t i = 0; i < rows.size; ++i) leaders[groups[rows[i]]] = kNoRow;
    return rows;
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;
  static constexpr uint16_t kNoRow = UINT16_MAX;

  void drop_replaced(Arena& arena) {
    auto* live = arena.array<uint32_t>(entries_.size());
    uint32_t count = 0;
    for (uint32_t& entry : entries_) {
      if (entry == kNone) continue;
      live[count] = entry;
      entry = count++;
    }
    ColumnStore compacted(values_.type());
    compacted.append(values_.gather({live, count}, arena), arena);
    values_ = std::move(compacted);
  }

  ColumnStore values_;
  GrowingArray<uint32_t> entries_;
  GrowingArray<uint16_t> leaders_;
};

class AnyValue final : public KeptValues {
 public:
  using KeptValues::KeptValues;

  void add(const Vector& values, Groups groups, Arena& arena) override {
    if (std::all_of(groups.numbers, groups.numbers + groups.size, [this](uint32_t group) { return has_value(group); }))
      return;
    const Rows firsts = winners(groups, arena, [](uint32_t, uint32_t) { return false; });
    const Rows fresh = rows_where(firsts.size, arena, [&](uint32_t i) { return !has_value(groups[firsts[i]]); });
    keep(values, compose(firsts, fresh, arena), groups, arena);
  }
};

// Of equal values it keeps the last, as PostgreSQL does for all types but bpchar.
class OrderedExtreme final : public KeptValues {
 public:
  OrderedExtreme(Oid op, Oid collation, const ValueType& type) : KeptValues(type), ordering_(op, collation, type) {
    const auto comparison = Comparison::of_operator(op);
    const bool keeps_first = ordering_.is_bytewise() || (comparison && comparison->domain == Domain::kPadded);
    losing_order_ = keeps_first ? 0 : 1;
  }

  void add(const Vector& values, Groups groups, Arena& arena) override {
    const Rows best = best_of_batch(values, groups, arena);
    auto* their_groups = arena.array<uint32_t>(best.size);
    for (uint32_t i = 0; i < best.size; ++i) their_groups[i] = groups[best[i]];
    const Vector kept = states({their_groups, best.size}, arena);
    const Rows better = rows_where(best.size, arena, [&](uint32_t i) {
      return kept.is_null(i) || ordering_.compare(values, best[i], kept, i) < losing_order_;
    });
    keep(values, compose(best, better, arena), groups, arena);
  }

 private:
  Rows best_of_batch(const Vector& values, Groups groups, Arena& arena) {
    const int64_t* words = values.words;
    if (values.form == Form::kScaled && ordering_.follows_words()) {
      const int64_t flip = ordering_.descending() ? -1 : 0;
      return winners(groups, arena, [=](uint32_t a, uint32_t b) { return (words[a] ^ flip) <= (words[b] ^ flip); });
    }
    return winners(groups, arena, [&](uint32_t a, uint32_t b) {
      values.prefetch_ahead_of(a);
      return (values.form != Form::kCodes || words[a] != words[b]) &&
             ordering_.compare(values, a, values, b) < losing_order_;
    });
  }

  Ordering ordering_;
  int losing_order_;  // The least result of a comparison by which a later value loses to an earlier one.
};

// Of numerics. They are compared as words for as long as all have one scale, as those of most columns do.
class NumericExtreme final : public Accumulator {
 public:
  NumericExtreme(std::unique_ptr<Accumulator> of_words, Oid op)
      : words_(std::move(of_words)), values_(op, InvalidOid, kNumericType) {}

  void grow(uint32_t groups) override {
    groups_ = groups;
    current().grow(groups);
  }

  void clear() override {
    current().clear();
    scale_.reset();
    mixed_ = false;
    groups_ = 0;
  }

  size_t bytes() const override { return words_->bytes() + values_.bytes(); }

  void add(const Vector& values, Groups groups, Arena& arena) override {
    if (!mixed_ && !(values.has_words() && values.display_scales == nullptr && takes_scale(values.scale)))
      leave_words();
    current().add(values, groups, arena);
  }

  bool accepts(const Summary& summary) const override {
    return words_->accepts(summary) && !mixed_ && scale_.value_or(summary.scale) == summary.scale;
  }

  void add_summary(const Summary& summary, Groups groups) override {
    scale_ = summary.scale;
    words_->add_summary(summary, groups);
  }

  Vector states(std::span<const uint32_t> groups, Arena& arena) override {
    Vector best = current().states(groups, arena);
    if (mixed_) return best;
    best.form = Form::kScaled;
    best.scale = scale_.value_or(0);
    return best;
  }

 private:
  Accumulator& current() { return mixed_ ? values_ : *words_; }

  bool takes_scale(uint8_t scale) {
    if (!scale_) scale_ = scale;
    return !mixed_ && scale_ == scale;
  }

  void leave_words() {
    values_.grow(groups_);
    Arena arena;
    for (uint32_t first = 0; first < groups_; first += kBatchRows, arena.reset()) {
      const auto some = consecutive(first, std::min(kBatchRows, groups_ - first), arena);
      values_.merge_present(states(some, arena), {some.data(), static_cast<uint32_t>(some.size())}, arena);
    }
    words_->clear();
    mixed_ = true;
  }

  std::unique_ptr<Accumulator> words_;
  OrderedExtreme values_;
  uint32_t groups_ = 0;
  std::optional<uint8_t> scale_;
  bool mixed_ = false;
};

std::unique_ptr<Accumulator> make_word_extreme(Comparison comparison) {
  const bool floats = comparison.domain == Domain::kFloat;
  if (comparison.sign == Sign::kGreater) return std::make_unique<WordExtreme<true>>(floats);
  return std::make_unique<WordExtreme<false>>(floats);
}

std::unique_ptr<Accumulator> make_extreme(const Accumulator::Setting& setting) {
  const auto comparison = Comparison::of_operator(setting.sort_operator);
  if (comparison && setting.type.by_value()) return make_word_extreme(*comparison);
  if (comparison && setting.type == kNumericType)
    return std::make_unique<NumericExtreme>(make_word_extreme(*comparison), setting.sort_operator);
  return std::make_unique<OrderedExtreme>(setting.sort_operator, setting.collation, setting.type);
}

AggregateResult start_extreme(const AggregateCall& call, Accumulators& accumulators) {
  return accumulators.states({make_extreme, call.sort_operator, call.node->inputcollid}, call.argument);
}

}  // namespace

std::unique_ptr<Accumulator> make_any_value(const Accumulator::Setting& setting) {
  return std::make_unique<AnyValue>(setting.type);
}

std::optional<AggregateFunction> find_extreme(const AggregateCall& call) {
  constexpr auto kDistinct = AggregateFunction::Distinct::kMakesNoDifference;
  if (call.transition_function == F_ANY_VALUE_TRANSFN) return {{start_plain<make_any_value>, kDistinct}};
  return OidIsValid(call.sort_operator) ? std::optional(AggregateFunction{start_extreme, kDistinct}) : std::nullopt;
}

}  // namespace colonnade::exec
