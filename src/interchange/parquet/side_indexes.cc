#include "interchange/parquet/side_indexes.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <span>

#include "interchange/parquet/thrift.h"

namespace colonnade::interchange {
namespace {

using Block = std::array<uint32_t, 8>;

std::string read_part(Input& input, ByteRange range) {
  constexpr uint64_t kLargest = uint64_t{16} << 20;
  std::string bytes(range.offset == 0 || range.offset > input.size() || range.length > kLargest ? 0 : range.length, 0);
  bytes.resize(input.read(range.offset, bytes));
  return bytes;
}

std::vector<int64_t> read_first_rows(std::string_view bytes) {
  std::vector<int64_t> rows;
  thrift::Reader in(bytes);
  const auto read_place = [&](uint8_t type) {
    int64_t& row = rows.emplace_back();
    in.read_fields(type, [&](int16_t id, uint8_t member) { return id == 3 && in.read(member, row); });
  };
  in.read_fields(thrift::kStruct, [&](int16_t id, uint8_t type) {
    if (id == 1) in.read_list(type, read_place);
    return id == 1;
  });
  thrift::Reader::require(!rows.empty() && rows[0] == 0 && std::ranges::is_sorted(rows));
  return rows;
}

std::vector<RawBounds> read_bounds(std::string_view bytes, std::span<const int64_t> first_rows, int64_t rows) {
  const size_t pages = first_rows.size();
  enum : uint8_t { kNullPages = 1, kLeast, kGreatest, kNullCounts = 5 };
  std::vector<RawBounds> bounds(pages);
  thrift::Reader in(bytes);
  in.read_fields(thrift::kStruct, [&](int16_t id, uint8_t type) {
    if (id != kNullPages && id != kLeast && id != kGreatest && id != kNullCounts) return false;
    size_t page = 0;
    in.read_list(type, [&](uint8_t member) {
      thrift::Reader::require(page < pages);
      RawBounds& one = bounds[page++];
      int64_t nulls = -1;
      if (id == kNullPages && in.read_byte() == thrift::kTrue) one.nulls = NullShare::kAll;
      if (id == kLeast || id == kGreatest) in.read(member, id == kLeast ? one.lower : one.upper);
      if (id == kNullCounts) in.read(member, nulls);
      // Some writers call a page all NULL when they have no bounds for it.
      const int64_t page_rows = (page < pages ? first_rows[page] : rows) - first_rows[page - 1];
      if (nulls >= 0 && nulls != page_rows && one.nulls == NullShare::kAll) one = {};
      if (nulls == 0) one.nulls = NullShare::kNone;
    });
    thrift::Reader::require(page == pages);
    return true;
  });
  return bounds;
}

}  // namespace

PageIndex::PageIndex(Input& input, const ColumnChunk& chunk) {
  if (chunk.page_bounds.length == 0 || !chunk.bounds.lower) return;
  try {
    first_rows_ = read_first_rows(read_part(input, chunk.page_places));
    if (first_rows_.size() == 1) return;
    bytes_ = read_part(input, chunk.page_bounds);
    bounds_ = read_bounds(bytes_, first_rows_, chunk.values);
  } catch (const thrift::Malformed&) {
    bounds_.clear();
  }
}

size_t PageIndex::page_of(int64_t row) const {
  return std::ranges::upper_bound(first_rows_, row) - first_rows_.begin() - 1;
}

BloomFilter::BloomFilter(Input& input, const ColumnChunk& chunk) : input_(&input) {
  constexpr uint64_t kLongestHeader = 64;
  const std::string header = read_part(input, {chunk.bloom_filter, kLongestHeader});
  thrift::Reader in(header);
  uint32_t bytes = 0;
  try {
    // Its algorithm, hash and compression are each a union, whose first member is the one that we know.
    const auto require_first = [](int16_t member, uint8_t /*type*/) {
      thrift::Reader::require(member == 1);
      return false;
    };
    in.read_fields(thrift::kStruct, [&](int16_t id, uint8_t type) {
      if (id >= 2 && id <= 4) in.read_fields(type, require_first);
      return id == 1 ? in.read(type, bytes) : id >= 2 && id <= 4;
    });
  } catch (const thrift::Malformed&) {
    return;
  }
  offset_ = chunk.bloom_filter + header.size() - in.rest().size();
  if (bytes % sizeof(Block) == 0 && offset_ + bytes <= input.size()) blocks_ = bytes / sizeof(Block);
}

bool BloomFilter::may_contain(std::string_view value) const {
  constexpr Block kSalts = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                            0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
  if (blocks_ == 0) return true;
  const uint64_t hash = XXH64(value.data(), value.size(), 0);
  Block block{};
  input_->read(offset_ + ((hash >> 32) * blocks_ >> 32) * sizeof block,
               {reinterpret_cast<char*>(block.data()), sizeof block});
  for (size_t i = 0; i < block.size(); ++i) {
    if ((block[i] >> (static_cast<uint32_t>(hash) * kSalts[i] >> 27) & 1) == 0) return false;
  }
  return true;
}

}  // namespace colonnade::interchange
