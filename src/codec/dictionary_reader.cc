#include "codec/dictionary_reader.h"

#include "codec/encoding.h"
#include "codec/segment_cache.h"

namespace colonnade::codec {

DictionaryReader& DictionaryReader::of(Segment& owner) {
  DictionaryReader& reader = owner.cache().dictionary;
  if (reader.open_) return reader;
  reader.segment_.open(owner.dictionary_region());
  const SegmentHeader& header = reader.segment_.header();
  require(header.kind == ValueKind::kBytes && header.rows == owner.header().dictionary_size && header.rows != 0 &&
              header.dictionary_size == 0,
          "a dictionary does not match its column segment");
  reader.open_ = true;
  return reader;
}

void DictionaryReader::close() {
  open_ = false;
  decoded_ = false;
  entries_wanted_ = 0;
}

std::string_view DictionaryReader::entry(uint64_t code) {
  require(code < segment_.header().rows, "a code lies outside its dictionary");
  if (decoded_) return entries_[code];
  constexpr uint32_t kFewEntries = 256;
  if (segment_.header().rows <= kFewEntries && ++entries_wanted_ > segment_.header().rows) return entries()[code];
  const StoredVector& vector = segment_.vector(code / kVectorRows);
  return vector.encoding->bytes_at(segment_, vector, code % kVectorRows);
}

std::span<const std::string_view> DictionaryReader::entries() {
  const SegmentHeader& header = segment_.header();
  if (!decoded_) {
    if (entries_.size() < header.rows) entries_.resize(header.rows);
    if (bytes_.size() < header.vectors()) bytes_.resize(header.vectors());
    for (size_t index = 0; index < header.vectors(); ++index) {
      const StoredVector& vector = segment_.vector(index);
      vector.encoding->decode_bytes(segment_, vector, bytes_[index], &entries_[index * kVectorRows]);
    }
    decoded_ = true;
  }
  return {entries_.data(), header.rows};
}

std::span<const std::string_view> DictionaryReader::piece(uint32_t index) {
  const StoredVector& vector = segment_.vector(index);
  if (decoded_) return {&entries_[size_t{index} * kVectorRows], vector.rows};
  if (entries_.size() < vector.rows) entries_.resize(vector.rows);
  if (bytes_.empty()) bytes_.resize(1);
  vector.encoding->decode_bytes(segment_, vector, bytes_[0], entries_.data());
  return {entries_.data(), vector.rows};
}

bool DictionaryReader::search(uint32_t index, fsst::Search& search, RowMask& out) {
  const StoredVector& vector = segment_.vector(index);
  return vector.encoding->search(segment_, vector, search, out);
}

bool DictionaryReader::worth_decoding(size_t count) {
  // Once single reads have cost about as much as decoding everything would.
  entries_wanted_ += count;
  return decoded_ || entries_wanted_ * kSingleReadCost >= segment_.header().rows;
}

}  // namespace colonnade::codec
