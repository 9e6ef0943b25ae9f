

#include <algorithm>

#include <bit>
#include <numeric>
#include <span>

#include "codec/hash.h"
#include "codec/segment_format.h"
#include "codec/write/dictionary.h"
#include "codec/write/interruption.h"
#include "codec/write/sample.h"
#include "codec/write/segment_writer.h"

namespace colonnade::codec {
namespace {

constexpr uint32_t kDistinctSampleRows = 4096;
// Shares of the rows that are distinct strings. Up to the first a dictionary always pays, since filters and grouping
// then work once for each entry. Past the second it never does.
constexpr double kFewDistinct = 0.125;
constexpr double kTooManyDistinct = 0.7;

// Whether a sample has enough repeats to justify comparing all the strings.
bool strings_seem_to_repeat(const Column& column) {
  const std::vector<uint32_t> rows = scattered_rows(column, std::min(kDistinctSampleRows, column.rows() / 8));
  StringPool seen;
  seen.reserve(rows.size());
  for (const uint32_t row : rows) seen.intern(column.strings[column.codes[row]]);
  const double present = column.ordinary_rows();
  return estimate_distinct(present, static_cast<double>(rows.size()), seen.size()) <= kTooManyDistinct * present;
}

// A dictionary's entries, as strings of the column's pool.
struct Entries {
  std::vector<uint32_t> numbers;
  std::vector<uint64_t> hashes;
};

std::vector<uint64_t> hash_all(const StringPool& strings) {
  std::vector<uint64_t> hashes(strings.size());
  for (uint32_t number = 0; number < hashes.size(); ++number) hashes[number] = hash_bytes(strings[number]);
  return hashes;
}

Entries whole_pool(const StringPool& strings, const EncodeOptions& options) {
  Entries entries{std::vector<uint32_t>(strings.size())};
  std::iota(entries.numbers.begin(), entries.numbers.end(), 0);
  if (options.bloom != BloomMode::kOff) entries.hashes = hash_all(strings);
  return entries;
}

// For each string, the first that is equal to it. Neither the table nor the strings fit the cache, so they are
// visited in separate passes, each of which knows its next addresses in time to prefetch them.
std::vector<uint32_t> first_equals(const StringPool& strings, const std::vector<uint64_t>& hashes) {
  constexpr size_t kAhead = 16;
  const uint32_t count = strings.size();
  std::vector<uint32_t> firsts(count);
  std::vector<uint32_t> slots(std::bit_ceil(size_t{2} * count));
  const uint32_t mask = slots.size() - 1;
  // A slot holds a string's number plus one under the mask, and bits of its hash above it.
  const auto find_or_add = [&](uint32_t number, auto is_equal) {
    const uint32_t tag = hashes[number] >> 32 & ~mask;
    for (size_t index = hashes[number];; ++index) {
      uint32_t& slot = slots[index & mask];
      if (slot == 0) slot = tag | (number + 1);
      if (const uint32_t first = (slot & mask) - 1; (slot & ~mask) == tag && is_equal(first)) return first;
    }
  };

  for (uint32_t number = 0; number < count; ++number) {
    if (number + kAhead < count) __builtin_prefetch(&slots[hashes[number + kAhead] & mask]);
    firsts[number] = find_or_add(number, [](uint32_t) { return true; });
  }
  for (uint32_t number = 0; number < count; ++number) {
    if (number + kAhead < count) __builtin_prefetch(strings[firsts[number + kAhead]].data());
    const auto is_equal = [&](uint32_t first) { return first == number || strings[first] == strings[number]; };
    if (!is_equal(firsts[number])) firsts[number] = find_or_add(number, is_equal);
  }
  return firsts;
}

Entries deduplicate(const Column& column, std::vector<uint32_t>& codes) {
  constexpr uint32_t kUnseen = UINT32_MAX;
  const std::vector<uint64_t> hashes = hash_all(column.strings);
  allow_interruption();
  const std::vector<uint32_t> firsts = first_equals(column.strings, hashes);
  allow_interruption();
  std::vector<uint32_t> code_of_string(firsts.size(), kUnseen);
  Entries entries;
  codes.resize(column.rows());
  for (uint32_t row = 0; row < codes.size(); ++row) {
    if (column.nulls.contains(row) || column.opaque.contains(row)) continue;
    const uint32_t number = firsts[column.codes[row]];
    if (code_of_string[number] == kUnseen) {
      code_of_string[number] = entries.numbers.size();
      entries.numbers.push_back(number);
      entries.hashes.push_back(hashes[number]);
    }
    codes[row] = code_of_string[number];
  }
  return entries;
}

bool pays(const Column& column, double entries, const BytesPerRow& bytes_per_row) {
  const double share = entries / column.ordinary_rows();
  if (share > kTooManyDistinct) return false;
  if (share <= kFewDistinct) return true;
  const double without = bytes_per_row() * column.rows();
  return descriptor_offset(1) + without * share + code_bytes(column, entries) <= 1.1 * without;
}

void store_entries(const Column& column, std::span<const uint32_t> numbers, EncodeOptions options,
                   Dictionary& dictionary) {
  Column entries{.kind = ValueKind::kBytes};
  entries.strings.reserve_bytes(column.strings.total_bytes());
  for (const uint32_t number : numbers) {
    entries.codes.push_back(entries.strings.add(column.strings[number]));
    dictionary.keys.push_back(static_cast<int64_t>(byte_prefix(column.strings[number])));
  }
  // A dictionary that adds less than a bit to each row is left as it is quickest to read.
  const bool negligible = entries.strings.total_bytes() <= column.rows() / 8;
  options.forced_encoding = negligible ? std::optional(EncodingId::kPlain) : std::nullopt;
  options.bloom = BloomMode::kOff;
  write_dictionary_segment(entries, options, dictionary.stored);
  dictionary.size = numbers.size();
}

}  // namespace

std::optional<Dictionary> string_dictionary(const Column& column, const EncodeOptions& options,
                                            const BytesPerRow& bytes_per_row) {
  const bool forced = options.forced_encoding.has_value();
  const bool distinct = column.strings.all_distinct() && column.opaque.size() == 0;
  const bool worth_trying = forced || column.interning || options.sample_rows == 0 ||
                            (options.effort == Effort::kFull && strings_seem_to_repeat(column));
  if (!worth_trying) return std::nullopt;

  Dictionary dictionary{.encoding = EncodingId::kDictionary};
  Entries entries = distinct ? whole_pool(column.strings, options) : deduplicate(column, dictionary.codes);
  if (!forced && !pays(column, entries.numbers.size(), bytes_per_row)) return std::nullopt;
  store_entries(column, entries.numbers, options, dictionary);
  dictionary.hashes = std::move(entries.hashes);
  return dictionary;
}

}  // namespace colonnade::codec
