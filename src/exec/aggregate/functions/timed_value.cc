// first() and last(): the value at the least or greatest time. Of values at one time, first() takes the least and
// last() the greatest, and either takes NULL only if there is no other. So the result doesn't depend on the plan.
#include <string>

#include "exec/aggregate/aggregate_function.h"
#include "pg/own_functions.h"
#include "vector/scaled.h"

extern "C" {
#include "utils/typcache.h"

Datum colonnade_first_step(PG_FUNCTION_ARGS);
Datum colonnade_last_step(PG_FUNCTION_ARGS);
}

namespace colonnade::exec {
namespace {

struct Kept {
  enum class Holds : uint8_t { kNothing, kNull, kWord, kBytes };

  int64_t time;
  int64_t word = 0;
  Holds holds = Holds::kNothing;
  uint8_t scale = 0;
  std::array<uint8_t, 6> padding{};
};
using Holds = Kept::Holds;

Vector vector_of(const Kept& kept, const std::string_view& bytes, const ValueType& type) {
  if (kept.holds == Holds::kBytes) return Vector::of_bytes(&bytes, 1);
  return {.size = 1, .form = type.by_value() ? Form::kWords : Form::kScaled, .scale = kept.scale, .words = &kept.word};
}

// A group's state is a Kept, and then its bytes.
template <bool kLast>
class TimedValue final : public Accumulator {
 public:
  explicit TimedValue(const Setting& setting) : type_(setting.type) {
    if (OidIsValid(setting.sort_operator)) ordering_.emplace(setting.sort_operator, setting.collation, setting.type);
  }

  void grow(uint32_t groups) override { kept_.pad(groups, {.time = kLast ? INT64_MIN : INT64_MAX}); }
  size_t bytes() const override { return kept_.bytes() + texts_.size() * sizeof(std::string) + text_bytes_; }
  void clear() override {
    kept_.clear();
    texts_ = {};
    text_bytes_ = 0;
  }

  void add(const Vector& /*values*/, Groups /*groups*/, Arena& /*arena*/) override {}

  void add_pairs(const Vector& times, const Vector& values, Groups groups, Arena& /*arena*/) override {
    const bool is_plain = values.form <= Form::kScaled && values.nulls == nullptr && values.display_scales == nullptr;
    const bool has_plain_ties = is_plain && ordering_ && (ordering_->follows_words() || ordering_->is_float());
    const bool is_float = type_.physical == PhysicalType::kFloat;
    const uint8_t scale = values.scale;
    Kept* __restrict all = kept_.data();
    for (uint32_t row = 0; row < groups.size; ++row) {
      Kept& kept = all[groups[row]];
      const int64_t time = times.words[row];
      if (is_beyond(kept.time, time)) continue;
      if (is_plain && time != kept.time) {
        kept = {time, values.words[row], Holds::kWord, scale};
      } else if (has_plain_ties && kept.holds == Holds::kWord && kept.scale == scale) {
        const int64_t word = values.words[row];
        if (is_float ? is_beyond(sortable_bits(word), sortable_bits(kept.word)) : is_beyond(word, kept.word))
          kept.word = word;
      } else {
        offer(groups[row], time, values, row);
      }
    }
  }

  void merge(const Vector& states, Groups groups, Arena& arena) override {
    for (uint32_t row = 0; row < groups.size; ++row) {
      const auto other = from_bytes<Kept>(states.bytes_at(row));
      if (other.holds == Holds::kNothing || is_beyond(kept_[groups[row]].time, other.time)) continue;
      const std::string_view bytes = states.bytes_at(row).substr(sizeof other);
      offer(groups[row], other.time,
            other.holds == Holds::kNull ? all_null(type_, 1, arena) : vector_of(other, bytes, type_), 0);
    }
  }

  Vector states(std::span<const uint32_t> groups, Arena& arena) override {
    auto* bytes = arena.array<std::string_view>(groups.size());
    for (size_t i = 0; i < groups.size(); ++i) {
      const std::string_view text = text_of(groups[i]);
      char* state = arena.array<char>(sizeof(Kept) + text.size());
      text.copy(state + bytes_of(kept_[groups[i]]).copy(state, sizeof(Kept)), text.size());
      bytes[i] = {state, sizeof(Kept) + text.size()};
    }
    return Vector::of_bytes(bytes, groups.size());
  }

 private:
  static bool is_beyond(int64_t a, int64_t b) { return kLast ? a > b : a < b; }
  std::string_view text_of(uint32_t group) const {
    return kept_[group].holds == Holds::kBytes ? texts_[group] : std::string_view();
  }

  bool wins_tie(uint32_t group, const Vector& values, uint32_t row) {
    const Kept& kept = kept_[group];
    if (kept.holds == Holds::kNothing || kept.holds == Holds::kNull) return true;
    const std::string_view text = text_of(group);
    return !values.is_null(row) && ordering_ &&
           is_beyond(ordering_->compare(values, row, vector_of(kept, text, type_), 0), 0);
  }

  // Its time is not before that of the group.
  void offer(uint32_t group, int64_t time, const Vector& values, uint32_t row) {
    Kept& kept = kept_[group];
    if (time == kept.time && !wins_tie(group, values, row)) return;
    if (values.is_null(row)) {
      kept = {time, 0, Holds::kNull};
    } else if (values.form <= Form::kScaled) {
      kept = {time, displayed_word(values, row), Holds::kWord, values.display_scale(row)};
    } else {
      kept = {time, 0, Holds::kBytes};
      texts_.resize(kept_.size());
      text_bytes_ -= texts_[group].size();
      text_bytes_ += texts_[group].assign(values.bytes_at(row)).size();
    }
  }

  ValueType type_;
  std::optional<Ordering> ordering_;
  GrowingArray<Kept> kept_;
  std::vector<std::string> texts_;
  size_t text_bytes_ = 0;
};

Vector values_in(const Vector& states, const ValueType& type, Arena& arena) {
  auto* words = arena.array<int64_t>(states.size);
  auto* scales = arena.array<uint8_t>(states.size);
  auto* nulls = arena.array<uint8_t>(states.size);
  auto* bytes = arena.array<std::string_view>(states.size);
  bool has_bytes = type.physical == PhysicalType::kBytes;
  for (uint32_t row = 0; row < states.size; ++row) {
    const auto kept = from_bytes<Kept>(states.bytes[row]);
    words[row] = kept.word;
    scales[row] = kept.scale;
    nulls[row] = kept.holds < Holds::kWord ? 1 : 0;
    bytes[row] = states.bytes[row].substr(sizeof kept);
    has_bytes = has_bytes || kept.holds == Holds::kBytes;
  }
  if (type.by_value()) return with_nulls(Vector::of_words(words, states.size), nulls, arena);
  if (!has_bytes) return from_mixed_scales(words, scales, nulls, states.size, arena);
  for (uint32_t row = 0; row < states.size; ++row) {
    if (from_bytes<Kept>(states.bytes[row]).holds == Holds::kWord)
      bytes[row] = numeric_bytes(words[row], scales[row], arena);
  }
  return with_nulls(Vector::of_bytes(bytes, states.size), nulls, arena);
}

template <bool kLast>
AggregateResult start(const AggregateCall& call, Accumulators& accumulators) {
  const Oid less = pg_call([&] { return lookup_type_cache(call.node->aggtype, TYPECACHE_LT_OPR)->lt_opr; });
  return [states_of = accumulators.states_of_pairs({make_accumulator<TimedValue<kLast>>, less, call.node->inputcollid},
                                                   call.arguments[1], call.arguments[0]),
          type = call.result_type](std::span<const uint32_t> groups, Arena& arena) {
    return values_in(states_of(groups, arena), type, arena);
  };
}

}  // namespace

std::optional<AggregateFunction> find_timed_value(const AggregateCall& call) {
  const PGFunction step = pg::code_of(call.transition_function);
  if (step != colonnade_first_step && step != colonnade_last_step) return std::nullopt;
  return {
      {.start = step == colonnade_last_step ? start<true> : start<false>, .keeps = AggregateFunction::Keeps::kBytes}};
}

}  // namespace colonnade::exec
