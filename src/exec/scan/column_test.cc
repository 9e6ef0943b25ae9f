#include "exec/scan/column_test.h"

#include <algorithm>
#include <bit>

#include "exec/kernels/calendar.h"
#include "vector/keys/ordering.h"
#include "vector/scaled.h"

namespace colonnade::exec {
namespace {

using codec::VectorForm;
using Keep = EncodedFilter::Keep;

// Longer lists are not worth sorting, or looking up in a bloom filter.
constexpr size_t kMaxSortedList = 4096;
constexpr size_t kMaxBloomList = 32;

// Remembers something about a row group.
template <class T>
class PerGroup {
 public:
  template <class Compute>
  const T& get(uint64_t group, Compute compute) {
    if (!value_ || group_ != group) value_.emplace(compute());
    group_ = group;
    return *value_;
  }
  void forget() { value_.reset(); }

 private:
  uint64_t group_ = 0;
  std::optional<T> value_;
};

// Whether the sign can hold for a value between two whose three-way comparisons with the operand are given.
bool may_hold(Sign sign, int least, int greatest) {
  return holds(sign, least) || holds(sign, greatest) || (least < 0 && greatest > 0 && holds(sign, 0));
}

bool must_hold(Sign sign, int least, int greatest) {
  return holds(sign, least) && holds(sign, greatest) && (least >= 0 || greatest <= 0 || holds(sign, 0));
}

bool within_byte_bounds(EncodedBatch& batch, int column, Sign sign, std::string_view operand) {
  const auto bounds = batch.byte_bounds(column);
  if (!bounds) return true;
  const uint64_t prefix = codec::byte_prefix(operand);
  return may_hold(sign, bounds->first > prefix ? 1 : -1, bounds->second < prefix ? -1 : 1);
}

class ComparisonTest final : public ColumnTest {
 public:
  ComparisonTest(int column, Comparison comparison, Operand operand, UnitRatio ratio)
      : ColumnTest(column),
        domain_(comparison.domain),
        sign_(comparison.sign),
        operand_(std::move(operand)),
        ratio_(ratio) {}

  void rescan() override {
    may_contain_.forget();
    code_.forget();
  }

 private:
  Pruning judge(const Subject& subject, EncodedFilter& encoded) override {
    const Vector* operand = operand_();
    if (operand == nullptr) return Pruning::kInexact;
    if (operand->is_null(0) || subject.info.null_count == subject.info.rows) return Pruning::kNoRows;
    if (domain_ == Domain::kBytes) return judge_bytes(subject, operand->bytes_at(0), encoded);
    if (!subject.info.has_bounds || !operand->has_words()) return Pruning::kInexact;
    if (domain_ == Domain::kFloat) return judge_floats(subject, operand->reals()[0]);
    return judge_words(subject, *operand, encoded);
  }

  Pruning judge_words(const Subject& subject, const Vector& operand, EncodedFilter& encoded) {
    const codec::VectorInfo& info = subject.info;
    const int64_t word = operand.words[0];
    if (ratio_.operand_units != ratio_.column_units) {
      const Bounds ordinary = ratio_.operand_units == 1 ? kOrdinaryDates : kOrdinaryTimestamps;
      if (word < ordinary.min || word > ordinary.max) return Pruning::kInexact;
    }
    // The operand in the column's units lies in [floor, ceiling].
    __int128 floor = static_cast<__int128>(word) * ratio_.column_units;
    if (info.form == VectorForm::kScaled) floor *= kPowersOfTen[info.scale];
    __int128 ceiling = floor;
    if (const int64_t divisor = ratio_.operand_units * kPowersOfTen[operand.scale]; divisor != 1) {
      const __int128 rest = floor % divisor;
      floor = floor / divisor - (rest < 0 ? 1 : 0);
      ceiling = floor + (rest != 0 ? 1 : 0);
    }
    __int128 low = info.min;
    __int128 high = info.max;
    if (sign_ != Sign::kLess && sign_ != Sign::kLessOrEqual)
      low = std::max(low, sign_ == Sign::kGreater ? floor + 1 : ceiling);
    if (sign_ != Sign::kGreater && sign_ != Sign::kGreaterOrEqual)
      high = std::min(high, sign_ == Sign::kLess ? ceiling - 1 : floor);

    const bool none = low > high || (is_equality(sign_) && info.form == VectorForm::kWords &&
                                     !may_contain(subject, static_cast<int64_t>(low)));
    const bool all = low == info.min && high == info.max;
    return keep_range(subject, none, all, {static_cast<int64_t>(low), static_cast<int64_t>(high)}, encoded);
  }

  Pruning judge_floats(const Subject& subject, double operand) const {
    const auto order = [&](int64_t word) { return compare_reals(std::bit_cast<double>(word), operand); };
    const int least = order(subject.info.min);
    const int greatest = order(subject.info.max);
    if (!may_hold(sign_, least, greatest)) return Pruning::kNoRows;
    return subject.info.null_count == 0 && must_hold(sign_, least, greatest) ? Pruning::kExact : Pruning::kInexact;
  }

  Pruning judge_bytes(const Subject& subject, std::string_view operand, EncodedFilter& encoded) {
    if (subject.info.has_opaque) return Pruning::kInexact;
    const Sign sign = is_equality(sign_) ? Sign::kEqual : sign_;
    if (!within_byte_bounds(subject.batch, subject.column, sign, operand) ||
        (is_equality(sign_) && !may_contain(subject, operand))) {
      return keep_range(subject, true, false, {}, encoded);
    }
    if (!is_equality(sign_) || subject.info.form != VectorForm::kCodes) return Pruning::kInexact;
    const std::optional<int64_t> code =
        code_.get(subject.batch.group(), [&] { return subject.batch.code_of(subject.column, operand); });
    return keep_range(subject, !code, false, {code.value_or(0), code.value_or(0)}, encoded);
  }

  template <class Value>
  bool may_contain(const Subject& subject, Value value) {
    return may_contain_.get(subject.batch.group(), [&] { return subject.batch.may_contain(subject.column, value); });
  }

  // Given whether none or all of the values lie in `range`. For <>, that is the range to leave out.
  Pruning keep_range(const Subject& subject, bool none, bool all, Bounds range, EncodedFilter& encoded) const {
    const bool negated = sign_ == Sign::kNotEqual;
    if (negated ? all && !none : none) return Pruning::kNoRows;
    if (!none && !all) {
      encoded.add(subject.column, negated ? Keep::kOutside : Keep::kInside, range);
    } else if (subject.info.null_count > 0) {
      encoded.add(subject.column, Keep::kValues);
    }
    return Pruning::kExact;
  }

  Domain domain_;
  Sign sign_;
  Operand operand_;
  UnitRatio ratio_;
  PerGroup<bool> may_contain_;
  PerGroup<std::optional<int64_t>> code_;
};

class ListTest final : public ColumnTest {
 public:
  ListTest(int column, Domain domain, Operand operand)
      : ColumnTest(column), domain_(domain), operand_(std::move(operand)) {}

  void rescan() override {
    sorted_.clear();
    may_contain_.forget();
  }

 private:
  Pruning judge(const Subject& subject, EncodedFilter& encoded) override {
    const Vector* list = operand_();
    if (list == nullptr || subject.info.has_opaque) return Pruning::kInexact;
    if (list->size == 0 || subject.info.null_count == subject.info.rows) return Pruning::kNoRows;
    if (list->size <= kMaxBloomList &&
        !may_contain_.get(subject.batch.group(), [&] { return may_contain(subject, *list); })) {
      return Pruning::kNoRows;
    }
    return domain_ == Domain::kBytes ? judge_bytes(subject, *list) : judge_words(subject, *list, encoded);
  }

  bool may_contain(const Subject& subject, const Vector& list) const {
    for (uint32_t i = 0; i < list.size; ++i) {
      if (domain_ == Domain::kBytes ? subject.batch.may_contain(subject.column, list.bytes[i])
                                    : subject.batch.may_contain(subject.column, list.words[i])) {
        return true;
      }
    }
    return false;
  }

  static Pruning judge_bytes(const Subject& subject, const Vector& list) {
    const auto may_occur = [&](std::string_view value) {
      return within_byte_bounds(subject.batch, subject.column, Sign::kEqual, value);
    };
    const bool possible = list.size > kMaxBloomList || std::any_of(list.bytes, list.bytes + list.size, may_occur);
    return possible ? Pruning::kInexact : Pruning::kNoRows;
  }

  Pruning judge_words(const Subject& subject, const Vector& list, EncodedFilter& encoded) {
    if (!subject.info.has_bounds) return Pruning::kInexact;
    const Bounds stored{subject.info.min, subject.info.max};
    const Bounds listed = bounds_of(list);
    Bounds range{std::max(stored.min, listed.min), std::min(stored.max, listed.max)};
    if (range.min > range.max) return Pruning::kNoRows;
    bool gapless = false;
    if (list.size <= kMaxSortedList) {
      if (sorted_.empty()) {
        sorted_.assign(list.words, list.words + list.size);
        std::ranges::sort(sorted_);
      }
      const auto first = std::ranges::lower_bound(sorted_, range.min);
      const auto end = std::ranges::upper_bound(sorted_, range.max);
      if (first == end) return Pruning::kNoRows;
      range = {*first, end[-1]};
      gapless = width(range) == static_cast<uint64_t>(end - first - 1);
    }
    const bool narrower =
        gapless ? width(range) < width(stored) || subject.info.null_count > 0 : width(range) < width(stored) / 2;
    if (narrower) encoded.add(subject.column, Keep::kInside, range);
    return gapless ? Pruning::kExact : Pruning::kInexact;
  }

  static uint64_t width(Bounds bounds) { return bounds.max - bounds.min; }

  Domain domain_;
  Operand operand_;
  std::vector<int64_t> sorted_;
  PerGroup<bool> may_contain_;
};

class NullnessTest final : public ColumnTest {
 public:
  NullnessTest(int column, bool wants_null) : ColumnTest(column), wants_null_(wants_null) {}

 private:
  Pruning judge(const Subject& subject, EncodedFilter& encoded) override {
    const int wanted = wants_null_ ? subject.info.null_count : subject.info.rows - subject.info.null_count;
    if (wanted == 0) return Pruning::kNoRows;
    if (wanted < subject.info.rows) encoded.add(subject.column, wants_null_ ? Keep::kNulls : Keep::kValues);
    return Pruning::kExact;
  }

  bool wants_null_;
};

class OrNull final : public ColumnTest {
 public:
  OrNull(int column, std::unique_ptr<ColumnTest> test) : ColumnTest(column), test_(std::move(test)) {}

  void rescan() override { test_->rescan(); }

 private:
  Pruning judge(const Subject& subject, EncodedFilter& encoded) override {
    return subject.info.null_count > 0 ? Pruning::kInexact : test_->apply(subject.batch, encoded);
  }

  std::unique_ptr<ColumnTest> test_;
};

}  // namespace

Pruning ColumnTest::apply_to(int column, EncodedBatch& batch, EncodedFilter& encoded) {
  const codec::VectorInfo* info = batch.statistics(column);
  return info == nullptr ? Pruning::kInexact : judge({batch, column, *info}, encoded);
}

std::unique_ptr<ColumnTest> comparison_test(int column, Comparison comparison, Operand operand, UnitRatio ratio) {
  return std::make_unique<ComparisonTest>(column, comparison, std::move(operand), ratio);
}

std::unique_ptr<ColumnTest> list_test(int column, Domain domain, Operand operand) {
  if (domain == Domain::kFloat || domain == Domain::kNumeric) return nullptr;
  return std::make_unique<ListTest>(column, domain, std::move(operand));
}

std::unique_ptr<ColumnTest> null_test(int column, bool wants_null) {
  return std::make_unique<NullnessTest>(column, wants_null);
}

std::unique_ptr<ColumnTest> or_null(int column, std::unique_ptr<ColumnTest> test) {
  return std::make_unique<OrNull>(column, std::move(test));
}

}  // namespace colonnade::exec
