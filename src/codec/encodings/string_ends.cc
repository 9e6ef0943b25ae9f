#include "codec/encodings/string_ends.h"

#include "codec/segment_format.h"

namespace colonnade::codec {
namespace {

constexpr const char* kBadEnds = "a vector's strings have impossible lengths";

// Strings that were appended without being compared are adjacent in their pool.
std::optional<std::string_view> in_place(const VectorValues& values) {
  const char* next = nullptr;
  for (const std::string_view string : values.strings()) {
    if (string.empty()) continue;
    if (next != nullptr && string.data() != next) return std::nullopt;
    next = string.data() + string.size();
  }
  if (next == nullptr) return values.strings().front();
  return std::string_view(next - values.string_bytes(), values.string_bytes());
}

}  // namespace

StreamHeader encode_ends(const VectorValues& values, const EncodeOptions& options, ByteBuffer& out) {
  std::array<int64_t, kVectorRows> ends;
  int64_t end = 0;
  for (uint32_t row = 0; row < values.rows(); ++row) ends[row] = end += std::ssize(values.strings()[row]);
  return encode_integers({ends.data(), values.rows()}, options, out, Reads::kSeveral);
}

void concatenate(const VectorValues& values, ByteBuffer& out) {
  if (const auto whole = in_place(values)) return out.append(*whole);
  for (const std::string_view string : values.strings()) out.append(string);
}

std::string_view concatenated(const VectorValues& values, ByteBuffer& scratch) {
  if (const auto whole = in_place(values)) return *whole;
  scratch.clear();
  concatenate(values, scratch);
  return as_text(scratch.data(), scratch.size());
}

ByteRange string_range(const IntegerStream& ends, uint32_t row) {
  const uint64_t begin = row == 0 ? 0 : ends.get(row - 1);
  const uint64_t end = ends.get(row);
  require(begin <= end && end <= kMaxVectorBytes, kBadEnds);
  return {static_cast<uint32_t>(begin), static_cast<uint32_t>(end - begin)};
}

StringEnds::StringEnds(const IntegerStream& ends, uint32_t rows) : rows_(rows) {
  ends.decode(ends_.data());
  int64_t signs = ends_[0];
  for (uint32_t row = 1; row < rows; ++row) signs |= ends_[row] | (ends_[row] - ends_[row - 1]);
  require(signs >= 0 && ends_[rows - 1] <= int64_t{kMaxVectorBytes}, kBadEnds);
}

void StringEnds::cut(const uint8_t* bytes, std::string_view* out) const {
  int64_t begin = 0;
  for (uint32_t row = 0, rows = rows_; row < rows; ++row) {
    const int64_t end = ends_[row];
    out[row] = as_text(bytes + begin, end - begin);
    begin = end;
  }
}

}  // namespace colonnade::codec
