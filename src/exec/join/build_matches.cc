#include "exec/join/build_matches.h"

#include "vector/row_selection.h"

namespace colonnade::exec {

void BuildMatches::note(std::span<const uint8_t> flags, const int64_t* numbers) {
  uint64_t* bits = bits_.data();
  for (size_t row = 0; row < flags.size();) {
    const auto number = [&] { return numbers == nullptr ? row : static_cast<uint64_t>(numbers[row]); };
    const uint64_t place = number() / kWordBits;
    uint64_t word = 0;
    for (; row < flags.size() && number() / kWordBits == place; ++row)
      word |= uint64_t{flags[row]} << number() % kWordBits;
    bits[place] |= word;
  }
}

void BuildMatches::recall(std::span<uint8_t> flags) const {
  const uint64_t* bits = bits_.data();
  for (size_t row = 0; row < flags.size(); ++row) flags[row] = bits[row / kWordBits] >> row % kWordBits & 1;
}

Rows BuildMatches::rows_among(uint64_t first_number, uint32_t count, bool matched, Arena& arena) const {
  const uint64_t* bits = &bits_[first_number / kWordBits];
  codec::RowMask wanted = codec::RowMask::of_range(0, count);
  for (uint32_t i = 0; i * kWordBits < count; ++i) {
    const auto two_words = static_cast<unsigned __int128>(bits[i + 1]) << kWordBits | bits[i];
    const auto word = static_cast<uint64_t>(two_words >> first_number % kWordBits);
    wanted.words[i] &= matched ? word : ~word;
  }
  return rows_in(wanted, count, arena);
}

// As two columns: the places of the words that are not 0, and those words.
void BuildMatches::send(PartitionStore& store) const {
  Arena arena;
  for (size_t first = 0; first < bits_.size(); first += kBatchRows, arena.reset()) {
    const Vector words = Vector::of_words(reinterpret_cast<const int64_t*>(&bits_[first]),
                                          std::min<size_t>(kBatchRows, bits_.size() - first));
    const Rows set = rows_where(words.size, arena, [&](uint32_t i) { return words.words[i] != 0; });
    if (set.size == 0) continue;
    auto* places = arena.array<int64_t>(set.size);
    for (uint32_t i = 0; i < set.size; ++i) places[i] = static_cast<int64_t>(first + set[i]);
    store.append(0, {{Vector::of_words(places, set.size), gather(words, set, arena)}}, set.size);
  }
  store.finish_writing();
}

void BuildMatches::receive(PartitionStore& store) {
  PartitionStore::Reader reader;
  for (reader.open(store, 0); Batch* batch = reader.next();) {
    const int64_t* places = batch->column(0).words;
    const int64_t* words = batch->column(1).words;
    for (uint32_t i = 0; i < batch->size(); ++i) bits_[places[i]] |= words[i];
  }
}

}  // namespace colonnade::exec
