#include "compact_index/block.h"

#include <algorithm>
#include <vector>

#include "codec/key_block.h"
#include "vector/datum_parts.h"

namespace colonnade::compact_index {
namespace {

using codec::kVectorRows;

// Shorter than what an index tuple compresses.
constexpr size_t kMaxPackedEntryBytes = 480;
// A lookup decodes a whole block, and pages are filled by whole blocks.
constexpr size_t kBlockBytes = 768;
constexpr size_t kMaxBlockValues = 2048;
constexpr size_t kMaxDecodedBytes = size_t{32} << 10;

size_t most_entries(const Shape& shape) { return kMaxBlockValues / (shape.columns() + 1); }

std::string_view string_of(const CompactAttribute& column, Datum value) {
  if (column.attlen > 0) return {DatumGetPointer(value), size_t(column.attlen)};
  return payload_of(reinterpret_cast<const varlena*>(DatumGetPointer(value)));
}

// A NULL repeats the value before it, which costs least.
template <class T, class Convert>
std::span<const T> gather_column(std::span<const Entry> entries, int column, T* out, Convert convert) {
  const auto present = std::ranges::find_if(entries, [column](const Entry& entry) { return !entry[column].isnull; });
  T last = present == entries.end() ? T{} : convert((*present)[column].value);
  for (size_t i = 0; i < entries.size(); ++i)
    out[i] = last = entries[i][column].isnull ? last : convert(entries[i][column].value);
  return {out, entries.size()};
}

// Ordinary C++. The result lasts until the next call.
std::string_view encode_columns(const Shape& shape, std::span<const Entry> entries) {
  static codec::KeyBlockWriter writer;
  writer.clear();
  std::array<int64_t, kVectorRows> words;
  const auto put_words = [&](auto word_of_entry) {
    std::ranges::transform(entries, words.begin(), word_of_entry);
    writer.put_integers({words.data(), entries.size()});
  };
  for (int column = 0; column < shape.columns(); ++column) {
    const auto is_null = [column](const Entry& entry) { return entry[column].isnull; };
    const bool has_nulls = std::ranges::any_of(entries, is_null);
    writer.put_flag(has_nulls);
    if (has_nulls) put_words(is_null);
    const CompactAttribute& type = shape.column(column);
    if (type.attbyval) {
      writer.put_integers(gather_column(entries, column, words.data(), [](Datum value) { return int64_t(value); }));
    } else {
      std::vector<std::string_view> strings(entries.size());
      writer.put_strings(
          gather_column(entries, column, strings.data(), [&](Datum value) { return string_of(type, value); }));
    }
  }
  put_words([](const Entry& entry) { return int64_t(entry.row); });
  return writer.bytes();
}

}  // namespace

uint32_t entries_in(const Shape& shape, ItemBytes item) {
  if (!is_block(item)) return 1;
  const size_t head = bytes_of_tuple(reinterpret_cast<const IndexTupleData*>(item.data())).size();
  const uint32_t count = head + sizeof(uint16_t) <= item.size() ? codec::load<uint16_t>(&item[head]) : 0;
  if (count == 0 || count > most_entries(shape)) report_damage(shape.index(), "A block has a wrong count.");
  return count;
}

std::optional<size_t> packable_bytes(const Shape& shape, const Entry& entry) {
  size_t bytes = 0;
  for (int index = 0; index < shape.columns(); ++index) {
    const CompactAttribute& column = shape.column(index);
    if (entry[index].isnull) continue;
    const char* value = DatumGetPointer(entry[index].value);
    if (column.attlen == -1 && (VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value))) return std::nullopt;
    bytes += column.attlen > 0 ? column.attlen : VARHDRSZ + VARSIZE_ANY_EXHDR(value);
  }
  return bytes <= kMaxPackedEntryBytes ? std::optional(bytes) : std::nullopt;
}

Packer::Packer(const Shape& shape) : shape_(&shape), expected_entries_(most_entries(shape) / 8) {}

ItemBytes Packer::encode(std::span<const Entry> entries) const {
  IndexTuple head = shape_->form(entries[0]);
  const size_t head_bytes = bytes_of_tuple(head).size();
  if (entries.size() == 1) return bytes_of_tuple(head);
  head->t_info |= INDEX_AM_RESERVED_BIT;
  const std::string_view columns = encode_columns(*shape_, entries);
  const size_t size = head_bytes + sizeof(uint16_t) + columns.size();
  auto* item = static_cast<char*>(repalloc(head, size));
  codec::store(item + head_bytes, uint16_t(entries.size()));
  std::ranges::copy(columns, item + head_bytes + sizeof(uint16_t));
  return {item, size};
}

// The entries are shared out evenly, so that no small block is left over. A block that turns out far too large or too
// small is made again.
void Packer::pack_small(std::span<const Entry> entries, size_t longest, pg::Array<ItemBytes>& items) {
  const size_t most = std::min(most_entries(*shape_), kMaxDecodedBytes / (longest + 1));
  const size_t wanted_bytes = kBlockBytes + 2 * longest;
  for (bool may_grow = true; !entries.empty();) {
    const size_t blocks = std::max(codec::divide_up(entries.size(), most),
                                   std::max<size_t>((entries.size() + expected_entries_ / 2) / expected_entries_, 1));
    const size_t count = codec::divide_up(entries.size(), blocks);
    const ItemBytes item = encode(entries.first(count));
    const bool is_too_large = count > 1 && item.size() > wanted_bytes * 3 / 2;
    const bool is_too_small = may_grow && 2 * count <= std::min(most, entries.size()) && item.size() < wanted_bytes / 2;
    expected_entries_ = std::clamp<size_t>(count * wanted_bytes / item.size(), 1, most);
    if (is_too_large) expected_entries_ = std::min(expected_entries_, std::max<size_t>(count * 2 / 3, 1));
    may_grow = !is_too_large && !is_too_small;
    if (!may_grow) continue;
    items.push_back(item);
    entries = entries.subspan(count);
  }
}

void Packer::pack(std::span<const Entry> entries, pg::Array<ItemBytes>& items) {
  while (!entries.empty()) {
    size_t small = 0;
    size_t longest = 0;
    for (; small < entries.size(); ++small) {
      const std::optional<size_t> bytes = packable_bytes(*shape_, entries[small]);
      if (!bytes) break;
      longest = std::max(longest, *bytes);
    }
    small > 0 ? pack_small(entries.first(small), longest, items) : items.push_back(encode(entries.first(1)));
    entries = entries.subspan(std::max<size_t>(small, 1));
  }
}

void DecodedBlock::decode(const Shape& shape, ItemBytes item) {
  count_ = 0;
  const uint32_t count = entries_in(shape, item);
  item = item.subspan(bytes_of_tuple(reinterpret_cast<const IndexTupleData*>(item.data())).size() + sizeof(uint16_t));
  encoded_.clear();
  std::ranges::copy(item, encoded_.extend(item.size() + codec::ByteSource::kSlack));
  codec::KeyBlockReader reader({encoded_.begin(), item.size()}, count);
  words_.clear();
  nulls_.clear();
  strings_.clear();
  auto* words = reinterpret_cast<int64_t*>(words_.extend(size_t{count} * shape.columns() + kVectorRows));
  bool* nulls = nulls_.extend(size_t{count} * shape.columns());
  for (int index = 0; index < shape.columns(); ++index, words += count, nulls += count) {
    if (reader.get_flag()) {
      reader.get_integers(words);
      std::transform(words, words + count, nulls, [](int64_t flag) { return flag != 0; });
    } else {
      std::fill_n(nulls, count, false);
    }
    const CompactAttribute& column = shape.column(index);
    if (column.attbyval) {
      reader.get_integers(words);
      continue;
    }
    const size_t header = column.attlen > 0 ? 0 : VARHDRSZ;
    reader.get_strings([&, row = uint32_t{0}](std::string_view string) mutable {
      if (column.attlen > 0 && !nulls[row] && std::ssize(string) != column.attlen)
        report_damage(shape.index(), "A value has a wrong length.");
      words[row++] = int64_t(strings_.size());
      char* value = strings_.extend(MAXALIGN(header + string.size()));
      if (header > 0) SET_VARSIZE(value, header + string.size());
      std::ranges::copy(string, value + header);
    });
  }
  reader.get_integers(words);
  rows_ = reinterpret_cast<const Datum*>(words);
  for (int index = 0; index < shape.columns(); ++index) {
    for (uint32_t row = 0; !shape.column(index).attbyval && row < count; ++row)
      words_[index * count + row] += PointerGetDatum(strings_.begin());
  }
  count_ = count;
}

}  // namespace colonnade::compact_index
