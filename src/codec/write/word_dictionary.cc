#include <algorithm>
#include <bit>
#include <numeric>

#include "codec/hash.h"
#include "codec/write/dictionary.h"
#include "codec/write/sample.h"

namespace colonnade::codec {
namespace {

constexpr uint32_t kDistinctSampleRows = 2048;
// A scan loads the whole dictionary, and looks every row up in it.
constexpr uint32_t kMaxEntries = 1 << 15;

// Numbers distinct words in the order of their arrival, up to a limit.
class WordNumbers {
 public:
  explicit WordNumbers(size_t limit) : limit_(limit), slots_(std::bit_ceil(4 * limit)) {}

  std::optional<uint32_t> number_of(int64_t word) {
    for (size_t index = mix_word(word);; ++index) {
      uint32_t& slot = slots_[index & (slots_.size() - 1)];
      if (slot == 0) {
        if (words_.size() == limit_) return std::nullopt;
        words_.push_back(word);
        slot = words_.size();
      }
      if (words_[slot - 1] == word) return slot - 1;
    }
  }

  const std::vector<int64_t>& words() const { return words_; }

 private:
  size_t limit_;
  std::vector<uint32_t> slots_;  // A word's number plus one.
  std::vector<int64_t> words_;
};

double estimate_entries(const Column& column) {
  const std::vector<uint32_t> rows = scattered_rows(column, std::min(kDistinctSampleRows, column.rows() / 4));
  WordNumbers seen(rows.size() + 1);
  for (const uint32_t row : rows) seen.number_of(column.words[row]);
  return estimate_distinct(column.ordinary_rows(), rows.size(), seen.words().size());
}

// The lookup slows a scan, so the dictionary has to save a good share, and half a byte for each row.
bool pays(const Column& column, double entries, double bytes_per_row) {
  const double with = (code_bytes(column, entries) + sizeof(int64_t) * entries) / column.rows();
  return entries <= kMaxEntries && with <= 0.7 * bytes_per_row && with + 0.5 <= bytes_per_row;
}

// Sorts the entries, so that a range of words is a range of codes.
void sort_entries(const std::vector<int64_t>& words, Dictionary& dictionary) {
  std::vector<uint32_t> order(words.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](uint32_t number) { return words[number]; });
  std::vector<uint32_t> code_of_number(words.size());
  for (const uint32_t number : order) {
    code_of_number[number] = dictionary.size++;
    dictionary.keys.push_back(words[number]);
    dictionary.stored.put(words[number]);
  }
  for (uint32_t& code : dictionary.codes) code = code_of_number[code];
}

}  // namespace

std::optional<Dictionary> word_dictionary(const Column& column, const EncodeOptions& options,
                                          const BytesPerRow& bytes_per_row) {
  const bool forced = options.forced_encoding.has_value();
  size_t limit = std::min(kMaxEntries, column.rows());
  if (!forced) {
    if (options.effort == Effort::kFast || !pays(column, 2, bytes_per_row())) return std::nullopt;
    if (options.sample_rows != 0) {
      const double expected = estimate_entries(column);
      if (!pays(column, expected, bytes_per_row())) return std::nullopt;
      limit = std::min<size_t>(limit, 8 * expected + 256);
    }
  }

  Dictionary dictionary{.encoding = EncodingId::kWordDictionary, .codes = std::vector<uint32_t>(column.rows())};
  WordNumbers numbers(limit);
  for (uint32_t row = 0; row < dictionary.codes.size(); ++row) {
    if (column.nulls.contains(row)) continue;
    const std::optional<uint32_t> number = numbers.number_of(column.words[row]);
    if (!number) return std::nullopt;
    dictionary.codes[row] = *number;
  }
  if (!forced && !pays(column, numbers.words().size(), bytes_per_row())) return std::nullopt;
  sort_entries(numbers.words(), dictionary);
  if (options.bloom != BloomMode::kOff) {
    for (const int64_t word : dictionary.keys) dictionary.hashes.push_back(hash_word(word));
  }
  return dictionary;
}

}  // namespace colonnade::codec
