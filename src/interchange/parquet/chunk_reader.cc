#include "interchange/parquet/chunk_reader.h"

#include <algorithm>

#include "interchange/data/describe.h"
#include "interchange/io/reader.h"
#include "interchange_loader/interchange_library.h"
#include "pg/boundary.h"
#include "vector/simd.h"

namespace colonnade::interchange {
namespace {

// Booleans are read as codes for these two bits.
constexpr uint8_t kFalseAndTrue = 0b10;

void reverse_into(std::string_view big_endian, std::span<char> out) {
  std::fill(std::ranges::reverse_copy(big_endian, out.begin()).out, out.end(), (big_endian[0] & 0x80) != 0 ? -1 : 0);
}

std::string_view take_with_length(std::string_view& bytes) {
  thrift::Reader::require(bytes.size() >= sizeof(uint32_t));
  const auto length = load<uint32_t>(bytes.data());
  thrift::Reader::require(length <= bytes.size() - sizeof(uint32_t));
  const std::string_view taken(bytes.data() + sizeof(uint32_t), length);
  bytes.remove_prefix(sizeof(uint32_t) + length);
  return taken;
}

// Gives each row a place, where only those that are not NULL had one.
template <class T>
const T* spread(const T* values, const uint8_t* nulls, uint32_t count, T absent, Arena& arena) {
  T* out = arena.array<T>(count);
  for (uint32_t row = 0; row < count; ++row) out[row] = nulls[row] != 0 ? absent : *values++;
  return out;
}

template <class Place>
const char* copy_fixed(const char* values, size_t width, uint32_t count, Arena& arena, Place place_of) {
  char* out = arena.array<char>(count * width);
  const auto copy = [&](auto bytes) {
    for (uint32_t row = 0; row < count; ++row) {
      const int64_t place = place_of(row);
      place < 0 ? std::memset(out + row * bytes, 0, bytes)
                : std::memcpy(out + row * bytes, values + place * bytes, bytes);
    }
  };
  width == 4   ? copy(std::integral_constant<size_t, 4>())
  : width == 8 ? copy(std::integral_constant<size_t, 8>())
               : copy(width);
  return out;
}

Array plain_array(const Field& field, const RawRows& raw) {
  const void* values = raw.strings != nullptr ? static_cast<const void*>(raw.strings) : raw.fixed;
  return {.layout = raw.strings != nullptr ? ArrayLayout::kStrings : ArrayLayout::kFixed,
          .width = field.width,
          .is_unsigned = field.kind == Kind::kUnsigned,
          .length = raw.count,
          .values = static_cast<const uint8_t*>(values)};
}

}  // namespace

std::optional<Array> array_of_values(const Field& field, bool is_big_endian, std::span<const std::string_view> values,
                                     Arena& arena) {
  RawRows raw{.count = static_cast<uint32_t>(values.size())};
  if (field.kind == Kind::kBool) {
    auto* bits = arena.filled<uint8_t>(values.size(), 0);
    for (size_t i = 0; i < values.size(); ++i)
      bits[i / 8] |= (!values[i].empty() && values[i][0] != 0 ? 1 : 0) << i % 8;
    return Array{.layout = ArrayLayout::kBits, .length = raw.count, .values = bits};
  }
  if (field.width == 0) {
    auto* strings = arena.array<std::string_view>(values.size());
    std::ranges::transform(values, strings, [&](std::string_view value) { return arena.copy(value); });
    raw.strings = strings;
    return plain_array(field, raw);
  }
  char* fixed = arena.array<char>(values.size() * field.width);
  raw.fixed = fixed;
  for (const std::string_view value : values) {
    if (is_big_endian ? value.empty() || std::ssize(value) > field.width : std::ssize(value) != field.width)
      return std::nullopt;
    is_big_endian ? reverse_into(value, {fixed, size_t(field.width)}) : void(value.copy(fixed, value.size()));
    fixed += field.width;
  }
  return plain_array(field, raw);
}

void ChunkReader::open(const ColumnChunk& chunk) {
  pages_.open(chunk);
  position_ = page_end_ = 0;
  first_ = -1;
  entries_ = {};
  dictionary_ = {};
  if (column_.physical == Physical::kBoolean)
    dictionary_ = {.layout = ArrayLayout::kBits, .length = 2, .values = &kFalseAndTrue};
}

void ChunkReader::reserve(size_t more_bytes) {
  size_t bytes = more_bytes + pages_.memory_bytes() + dictionary_page_.size() + dictionary_arena_.bytes();
  for (const GrowingArray<char>& page : earlier_pages_) bytes += page.size();
  *held_bytes_ += int64_t(bytes) - std::exchange(own_bytes_, int64_t(bytes));
  if (*held_bytes_ > interchange_loader::file_memory_limit()) throw over_memory_limit(*input_);
}

RawRows ChunkReader::read_plain(std::string_view& bytes, uint32_t count, Arena& arena) const {
  const size_t width = column_.stored_width;
  thrift::Reader::require(count <= bytes.size() / (width > 0 ? width : sizeof(uint32_t)));
  if (width == 0) {
    auto* strings = arena.array<std::string_view>(count);
    std::string_view rest = bytes;
    for (uint32_t i = 0; i < count; ++i) strings[i] = take_with_length(rest);
    bytes = rest;
    return {.count = count, .strings = strings};
  }
  const char* stored = std::exchange(bytes, bytes.substr(count * width)).data();
  if (!column_.is_big_endian(*field_)) return {.count = count, .fixed = stored};
  const size_t wide = field_->width;
  char* reversed = arena.array<char>(count * wide);
  for (uint32_t i = 0; i < count; ++i) reverse_into({stored + i * width, width}, {reversed + i * wide, wide});
  return {.count = count, .fixed = reversed};
}

void ChunkReader::read_dictionary(const PageHeader& header) {
  thrift::Reader::require(dictionary_.layout == ArrayLayout::kNull &&
                          header.encoding <= PageEncoding::kPlainDictionary);
  dictionary_arena_.reset();
  dictionary_page_.clear();
  reserve(size_t{header.bytes} + header.stored_bytes +
          size_t{std::min(header.values, header.bytes)} * sizeof(std::string_view));
  std::string_view page = pages_.read_page(dictionary_page_);
  entries_ = read_plain(page, header.values, dictionary_arena_);
  dictionary_ = plain_array(*field_, entries_);
}

void ChunkReader::open_page_of(int64_t row) {
  for (position_ = page_end_;; position_ = page_end_) {
    const PageHeader& header = pages_.next_header();
    if (header.type == PageHeader::Type::kDictionary) read_dictionary(header);
    if (header.type != PageHeader::Type::kData && header.type != PageHeader::Type::kSecondData) continue;
    page_end_ += header.values;
    if (page_end_ <= row) continue;
    reserve(size_t{header.bytes} + header.stored_bytes);
    open_values(header, pages_.read_page(page_));
    return;
  }
}

void ChunkReader::open_values(const PageHeader& header, std::string_view page) {
  if (header.type == PageHeader::Type::kSecondData) {
    levels_ = {page.substr(header.repetition_bytes, header.level_bytes), 1};
    page.remove_prefix(header.repetition_bytes + header.level_bytes);
  } else if (field_->nullable) {
    thrift::Reader::require(header.level_encoding == PageEncoding::kRuns);
    levels_ = {take_with_length(page), 1};
  }
  plain_ = page;
  is_coded_ = header.encoding != PageEncoding::kPlain || column_.physical == Physical::kBoolean;
  if (column_.physical == Physical::kBoolean) {
    thrift::Reader::require(header.encoding == PageEncoding::kPlain || header.encoding == PageEncoding::kRuns);
    codes_ = header.encoding == PageEncoding::kPlain || page.empty() ? RunDecoder::of_bits(page)
                                                                     : RunDecoder(take_with_length(page), 1);
  } else if (is_coded_) {
    thrift::Reader::require(header.encoding == PageEncoding::kDictionary ||
                            header.encoding == PageEncoding::kPlainDictionary);
    codes_ = page.empty() ? RunDecoder() : RunDecoder(page.substr(1), uint8_t(page[0]));
  }
}

uint32_t ChunkReader::read_nulls(uint32_t count, const uint8_t*& nulls) {
  if (!field_->nullable || levels_.skip_repeats_of(1, count)) return count;
  std::array<int64_t, kBatchRows + RunDecoder::kSpareWords> levels;
  auto* flags = arena_.array<uint8_t>(count);
  uint32_t present = count;
  for (uint32_t first = 0; first < count; first += kBatchRows) {
    const uint32_t some = std::min(count - first, kBatchRows);
    levels_.read(levels.data(), some);
    for (uint32_t row = 0; row < some; ++row) present -= flags[first + row] = levels[row] == 0 ? 1 : 0;
  }
  nulls = present < count ? flags : nullptr;
  return present;
}

RawRows ChunkReader::read_piece(uint32_t count) {
  const uint8_t* nulls = nullptr;
  const uint32_t present = read_nulls(count, nulls);
  position_ += count;
  RawRows raw;
  if (is_coded_) {
    auto* codes = arena_.array<int64_t>(present + RunDecoder::kSpareWords);
    codes_.read(codes, present);
    thrift::Reader::require(present == 0 || simd::min_max(codes, present).second < dictionary_.length);
    raw.codes = codes;
  } else {
    raw = read_plain(plain_, present, arena_);
  }
  raw.count = count;
  raw.nulls = nulls;
  if (nulls == nullptr) return raw;
  if (raw.codes != nullptr) raw.codes = spread<int64_t>(raw.codes, nulls, count, 0, arena_);
  if (raw.strings != nullptr) raw.strings = spread(raw.strings, nulls, count, plain_.substr(0, 0), arena_);
  int64_t next = 0;
  if (raw.fixed != nullptr)
    raw.fixed = copy_fixed(raw.fixed, field_->width, count, arena_,
                           [&](uint32_t row) { return nulls[row] != 0 ? -1 : next++; });
  return raw;
}

void ChunkReader::skip_in_page(int64_t count) {
  position_ += count;
  uint64_t present = count;
  if (field_->nullable && count > 0 && !levels_.skip_repeats_of(1, count)) {
    for (present = 0; count > 0; count -= kBatchRows, arena_.reset()) {
      const uint8_t* nulls = nullptr;
      present += read_nulls(std::min<int64_t>(count, kBatchRows), nulls);
    }
  }
  if (is_coded_) return codes_.skip(present);
  thrift::Reader::require(present * column_.stored_width <= plain_.size());
  plain_.remove_prefix(present * column_.stored_width);
  for (; column_.stored_width == 0 && present > 0; --present) take_with_length(plain_);
}

RawRows ChunkReader::without_codes(const RawRows& raw) {
  RawRows plain{.count = raw.count, .nulls = raw.nulls};
  const auto code_of = [&](uint32_t row) { return raw.nulls != nullptr && raw.nulls[row] != 0 ? -1 : raw.codes[row]; };
  if (column_.stored_width > 0) {
    const auto code_at = [codes = raw.codes](uint32_t row) { return uint32_t(codes[row]); };
    plain.fixed = raw.nulls == nullptr ? copy_fixed(entries_.fixed, field_->width, raw.count, arena_, code_at)
                                       : copy_fixed(entries_.fixed, field_->width, raw.count, arena_, code_of);
    return plain;
  }
  auto* strings = arena_.array<std::string_view>(raw.count);
  for (uint32_t row = 0; row < raw.count; ++row)
    strings[row] = code_of(row) < 0 ? plain_.substr(0, 0) : entries_.strings[code_of(row)];
  plain.strings = strings;
  return plain;
}

RawRows ChunkReader::join(std::span<RawRows> pieces, uint32_t count) {
  const bool is_coded = std::ranges::all_of(pieces, [](const RawRows& piece) { return piece.codes != nullptr; });
  for (RawRows& piece : pieces) {
    if (!is_coded && piece.codes != nullptr) piece = without_codes(piece);
  }
  const auto joined = [&]<class T>(const T* RawRows::* array, size_t each) -> const T* {
    if (std::ranges::all_of(pieces, [array](const RawRows& piece) { return piece.*array == nullptr; })) return nullptr;
    T* all = arena_.filled<T>(count * each, {});
    for (T* next = all; const RawRows& piece : pieces) {
      if (piece.*array != nullptr) std::copy_n(piece.*array, piece.count * each, next);
      next += piece.count * each;
    }
    return all;
  };
  return {count, joined(&RawRows::nulls, 1), joined(&RawRows::codes, 1), joined(&RawRows::fixed, field_->width),
          joined(&RawRows::strings, 1)};
}

const RawRows& ChunkReader::read(int64_t first, uint32_t count) try {
  if (first == first_) return rows_;
  first_ = -1;
  earlier_pages_.clear();
  if (first >= page_end_) open_page_of(first);
  skip_in_page(first - position_);
  arena_.reset();
  rows_ = read_piece(std::min<int64_t>(count, page_end_ - position_));
  if (rows_.count < count) {
    std::vector<RawRows> pieces{rows_};
    while (position_ < first + count) {
      if (!is_coded_) earlier_pages_.push_back(std::exchange(page_, {}));
      open_page_of(position_);
      pieces.push_back(read_piece(std::min(first + count, page_end_) - position_));
    }
    rows_ = join(pieces, count);
  }
  first_ = first;
  return rows_;
} catch (const thrift::Malformed&) {
  throw Error{.code = ERRCODE_BAD_COPY_FILE_FORMAT,
              .message = input_->name() + " is damaged",
              .detail = "A page of column \"" + printable(field_->name) + "\" cannot be decoded."};
}

Array ChunkReader::read_array(int64_t first, uint32_t count) {
  const RawRows& raw = read(first, count);
  const bool is_boolean = column_.physical == Physical::kBoolean;
  const bool keeps_codes =
      is_boolean || (column_.stored_width == 0 && dictionary_.length > 0 && dictionary_.length <= count);
  Array array = array_of(raw.codes == nullptr || keeps_codes ? raw : without_codes(raw), arena_);
  if (!is_boolean) return array;
  auto* bits = arena_.filled<uint8_t>(count / 8 + 1, 0);
  for (uint32_t row = 0; row < count; ++row) bits[row / 8] |= raw.codes[row] << row % 8;
  return {.layout = ArrayLayout::kBits, .length = count, .validity = array.validity, .values = bits};
}

RawRows ChunkReader::pick_rows(const RawRows& raw, Rows rows, Arena& arena) const {
  if (rows.is_all()) return raw;
  const auto picked = [&]<class T>(const T* values) -> const T* {
    return values == nullptr ? nullptr : pick(values, rows.positions, rows.size, arena);
  };
  const auto place_of = [&](uint32_t row) { return int64_t{rows.positions[row]}; };
  return {rows.size, picked(raw.nulls), picked(raw.codes),
          raw.fixed == nullptr ? nullptr : copy_fixed(raw.fixed, field_->width, rows.size, arena, place_of),
          picked(raw.strings)};
}

Array ChunkReader::array_of(const RawRows& raw, Arena& arena) const {
  Array array = raw.codes == nullptr ? plain_array(*field_, raw)
                                     : Array{.layout = ArrayLayout::kDictionary,
                                             .width = sizeof(int64_t),
                                             .length = raw.count,
                                             .values = reinterpret_cast<const uint8_t*>(raw.codes),
                                             .children = {dictionary_}};
  if (raw.nulls == nullptr) return array;
  auto* validity = arena.filled<uint8_t>(raw.count / 8 + 1, 0);
  for (uint32_t row = 0; row < raw.count; ++row) validity[row / 8] |= (raw.nulls[row] ^ 1) << row % 8;
  array.validity = validity;
  return array;
}

}  // namespace colonnade::interchange
