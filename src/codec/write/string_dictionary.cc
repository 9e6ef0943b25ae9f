

#include <algorithm>

#include <numeric>

#include "codec/hash.h"
#include "codec/segment_format.h"
#include "codec/write/dictionary.h"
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

std::vector<uint32_t> deduplicate(const Column& column, StringPool& entries) {
  constexpr uint32_t kUnseen = UINT32_MAX;
  std::vector<uint32_t> code_of_string(column.strings.size(), kUnseen);
  std::vector<uint32_t> codes(column.rows());
  entries.reserve(column.strings.size() / 2);
  for (uint32_t row = 0; row < codes.size(); ++row) {
    if (column.nulls.contains(row) || column.opaque.contains(row)) continue;
    uint32_t& code = code_of_string[column.codes[row]];
    if (code == kUnseen) code = entries.intern(column.strings[column.codes[row]]);
    codes[row] = code;
  }
  return codes;
}

bool string_dictionary_pays(const Column& column, const StringPool& entries, const BytesPerRow& bytes_per_row) {
  const double share = static_cast<double>(entries.size()) / column.ordinary_rows();
  if (share > kTooManyDistinct) return false;
  if (share <= kFewDistinct) return true;
  const double without = bytes_per_row() * column.rows();
  return descriptor_offset(1) + without * share + code_bytes(column, entries.size()) <= 1.1 * without;
}

void store_strings(const StringPool& entries, uint32_t rows, EncodeOptions options, Dictionary& dictionary) {
  Column column{.kind = ValueKind::kBytes, .codes = std::vector<uint32_t>(entries.size())};
  std::iota(column.codes.begin(), column.codes.end(), 0);
  for (const uint32_t code : column.codes) {
    column.strings.add(entries[code]);
    dictionary.keys.push_back(static_cast<int64_t>(byte_prefix(entries[code])));
    if (options.bloom != BloomMode::kOff) dictionary.hashes.push_back(hash_bytes(entries[code]));
  }
  // A dictionary that adds less than a bit to each row is left as it is quickest to read.
  const bool negligible = entries.total_bytes() <= rows / 8;
  options.forced_encoding = negligible ? std::optional(EncodingId::kPlain) : std::nullopt;
  options.bloom = BloomMode::kOff;
  write_dictionary_segment(column, options, dictionary.stored);
  dictionary.size = entries.size();
}

}  // namespace

std::optional<Dictionary> string_dictionary(const Column& column, const EncodeOptions& options,
                                            const BytesPerRow& bytes_per_row) {
  const bool forced = options.forced_encoding.has_value();
  Dictionary dictionary{.encoding = EncodingId::kDictionary};
  StringPool deduplicated;
  const StringPool* entries = &column.strings;
  if (!column.strings.all_distinct() || column.opaque.size() != 0) {
    const bool worth_comparing = forced || column.interning || options.sample_rows == 0 ||
                                 (options.effort == Effort::kFull && strings_seem_to_repeat(column));
    if (!worth_comparing) return std::nullopt;
    dictionary.codes = deduplicate(column, deduplicated);
    entries = &deduplicated;
  }
  if (!forced && !string_dictionary_pays(column, *entries, bytes_per_row)) return std::nullopt;
  store_strings(*entries, column.rows(), options, dictionary);
  return dictionary;
}

}  // namespace colonnade::codec
