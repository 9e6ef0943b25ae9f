#include "series/sketches.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <numbers>

#include "series/signs.h"
#include "vector/keys/ordering.h"
#include "vector/scaled.h"

extern "C" {
#include "catalog/pg_operator_d.h"
#include "catalog/pg_type_d.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"
}

namespace colonnade::series {
namespace {

// The finalizer of SplitMix64.
int64_t mixed(uint64_t word) {
  word += 0x9e3779b97f4a7c15;
  word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
  word = (word ^ word >> 27) * 0x94d049bb133111eb;
  return int64_t(word ^ word >> 31);
}

template <class T>
std::string_view bytes_of_all(const T& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(values[0])};
}

template <class T, class Visit>
void for_each_in(std::string_view bytes, Visit visit) {
  for (; bytes.size() >= sizeof(T); bytes.remove_prefix(sizeof(T))) visit(from_bytes<T>(bytes));
}

// What the registers that are still 0 add to the sum, for their share.
double weight_of_empty(double share) {
  double sum = share;
  double factor = 1;
  for (double before = -1; sum != before; factor *= 2) {
    share *= share;
    before = std::exchange(sum, sum + share * factor);
  }
  return sum;
}

}  // namespace

Oid ValueHasher::equality_of(Oid type) {
  if (type == RECORDOID) return RECORD_EQ_OP;  // Its hash function finds out about the fields.
  if (type == RECORDARRAYOID) return ARRAY_EQ_OP;
  const TypeCacheEntry* entry = lookup_type_cache(type, TYPECACHE_EQ_OPR | TYPECACHE_HASH_PROC);
  if (!OidIsValid(entry->eq_opr) || !OidIsValid(entry->hash_proc)) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
            errmsg("could not identify a hash function for type %s", format_type_be(type)));
  }
  return entry->eq_opr;
}

ValueHasher::ValueHasher(Oid equality, Oid collation, const ValueType& type) : type_(type), collation_(collation) {
  auto comparison = Comparison::of_operator(equality);
  if (comparison) comparison = comparison->without_collation(collation);
  if (comparison && comparison->domain <= Domain::kBytes) domain_ = comparison->domain;
  if (domain_) return;
  pg_call([&] {
    RegProcedure function = InvalidOid;
    if (!get_op_hash_functions(equality, &function, nullptr)) elog(ERROR, "operator %u has no hash function", equality);
    fmgr_info(function, &function_);
    op_input_types(equality, &compared_type_, &compared_type_);
  });
}

const int64_t* ValueHasher::hash(const Vector& values, Arena& arena) {
  auto* __restrict hashes = arena.array<int64_t>(values.size);
  const auto fill = [&](auto word_of) {
    for (uint32_t row = 0; row < values.size; ++row) hashes[row] = mixed(word_of(row));
  };
  if (!domain_) {
    const Datum* datums = to_datums(values, type_, arena);
    const auto by_function = [&](uint32_t row) {
      const uint64_t signs = type_.length < 0 ? hash_of_signs(datums[row], compared_type_) : 0;
      return signs ^ DatumGetUInt32(FunctionCall1Coll(&function_, collation_, datums[row]));
    };
    pg_call([&] { scratch_.run([&] { fill(by_function); }); });
  } else if (domain_ == Domain::kBytes) {
    fill([&](uint32_t row) { return XXH3_64bits(values.bytes_at(row).data(), values.bytes_at(row).size()); });
  } else if (domain_ == Domain::kNumeric) {
    fill([&](uint32_t row) { return numeric_fingerprint(values, row); });
  } else if (domain_ == Domain::kFloat) {
    fill([&](uint32_t row) { return values.reals()[row] == 0 ? 0 : sortable_bits(values.words[row]); });
  } else {
    fill([&](uint32_t row) { return values.words[row]; });
  }
  return hashes;
}

void DistinctSketch::list(uint32_t index, uint8_t rank) {
  constexpr size_t kMostEntries = 1024;
  entries_.push_back(index << 8 | rank);
  if (entries_.size() == kMostEntries) make_registers();
}

void DistinctSketch::make_registers() {
  registers_.resize(kRegisters);
  for (const uint32_t entry : entries_) note(entry >> 8, uint8_t(entry));
  entries_.clear();
  entries_.shrink_to_fit();
}

std::vector<uint32_t> DistinctSketch::distinct_entries() const {
  std::vector<uint32_t> entries(entries_.begin(), entries_.end());
  std::ranges::sort(entries);
  const auto kept =
      std::unique(entries.rbegin(), entries.rend(), [](uint32_t a, uint32_t b) { return a >> 8 == b >> 8; });
  entries.erase(entries.begin(), kept.base());
  for (uint32_t index = 0; index < registers_.size(); ++index) {
    if (registers_[index] != 0) entries.push_back(index << 8 | registers_[index]);
  }
  return entries;
}

// The registers, or the entries if those take less room.
std::string DistinctSketch::bytes() const {
  if ((registers_.size() - std::ranges::count(registers_, 0)) * sizeof(uint32_t) >= kRegisters)
    return std::string(bytes_of_all(registers_));
  return std::string(bytes_of_all(distinct_entries()));
}

void DistinctSketch::merge(std::string_view bytes) {
  if (bytes.size() != kRegisters)
    return for_each_in<uint32_t>(bytes,
                                 [this](uint32_t entry) { note(entry >> 8 & (kRegisters - 1), uint8_t(entry)); });
  if (registers_.empty()) make_registers();
  std::ranges::transform(registers_, bytes, registers_.begin(),
                         [](uint8_t own, char other) { return std::max(own, uint8_t(other)); });
}

// No register is ever full in practice, so the estimator's correction for those is left out.
std::optional<double> DistinctSketch::result(double /*parameter*/) const {
  const std::vector<uint32_t> entries = distinct_entries();
  if (entries.empty()) return 0;
  constexpr auto kCount = double{kRegisters};
  double sum = kCount * weight_of_empty(1 - double(entries.size()) / kCount);
  for (const uint32_t entry : entries) sum += 1 / double(uint64_t{1} << std::min<int>(uint8_t(entry), kRankBits));
  return std::round(kCount * kCount / (2 * std::numbers::ln2 * sum));
}

void QuantileSketch::check_fraction(double fraction) {
  if (fraction >= 0 && fraction <= 1) return;
  throw Error{ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE, "the fraction of a percentile must be between 0 and 1"};
}

void QuantileSketch::add(int64_t bits) {
  constexpr int64_t kLargestFinite = 0x7fefffffffffffff;
  const int64_t sortable = bits << 1 == 0 ? 0 : sortable_bits(bits);
  least_ = std::min(least_, sortable);
  greatest_ = std::max(greatest_, sortable);
  int64_t size = sortable < 0 ? ~sortable : sortable;
  if (size <= kLargestFinite) size = std::min(size + kCountMask / 2 + 1, kLargestFinite);
  size &= ~kCountMask;
  add_entry((sortable < 0 ? -size : size) + 1);
}

void QuantileSketch::add_entry(int64_t entry) {
  if (2 * used_ >= slots_.size()) {
    const std::vector<int64_t> entries = sorted_entries();
    slots_.assign(std::max<size_t>(2 * slots_.size(), 8), 0);
    used_ = 0;
    for (const int64_t old : entries) add_entry(old);
  }
  const size_t mask = slots_.size() - 1;
  size_t place = uint64_t(entry >> kCountBits) * 0x9e3779b97f4a7c15 >> 40 & mask;
  while (slots_[place] != 0 && (slots_[place] ^ entry) >> kCountBits != 0) place = (place + 1) & mask;
  used_ += slots_[place] == 0 ? 1 : 0;
  slots_[place] = (entry & ~kCountMask) | ((slots_[place] & kCountMask) + (entry & kCountMask)) % (kCountMask + 1);
}

std::vector<int64_t> QuantileSketch::sorted_entries() const {
  std::vector<int64_t> entries;
  std::ranges::copy_if(slots_, std::back_inserter(entries), [](int64_t slot) { return slot != 0; });
  std::ranges::sort(entries);
  return entries;
}

// The least and the greatest value, and the entries.
std::string QuantileSketch::bytes() const {
  if (used_ == 0) return {};
  return std::string(bytes_of(least_)).append(bytes_of(greatest_)).append(bytes_of_all(sorted_entries()));
}

void QuantileSketch::merge(std::string_view bytes) {
  if (bytes.size() < 2 * sizeof(int64_t)) return;
  const auto [least, greatest] = from_bytes<std::array<int64_t, 2>>(bytes);
  least_ = std::min(least_, least);
  greatest_ = std::max(greatest_, greatest);
  for_each_in<int64_t>(bytes.substr(2 * sizeof(int64_t)), [this](int64_t entry) { add_entry(entry); });
}

std::optional<double> QuantileSketch::result(double fraction) const {
  const std::vector<int64_t> entries = sorted_entries();
  if (entries.empty()) return std::nullopt;
  double total = 0;
  for (const int64_t entry : entries) total += double(entry & kCountMask);
  const double rank = std::ceil(fraction * total);
  auto entry = entries.begin();
  for (double passed = 0; (passed += double(*entry & kCountMask)) < rank;) ++entry;
  const int64_t rounded = *entry & ~kCountMask;
  const int64_t sortable = rank <= 1       ? least_
                           : rank == total ? greatest_
                                           : std::min(std::max(rounded < 0 ? rounded - 1 : rounded, least_), greatest_);
  return std::bit_cast<double>(bits_of_sortable(sortable));
}

}  // namespace colonnade::series
