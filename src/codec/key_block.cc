#include "codec/key_block.h"

#include <algorithm>

#include "codec/integer/stream.h"

namespace colonnade::codec {
namespace {

// Small numbers of either sign become small.
uint64_t folded(int64_t value) { return static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63); }
int64_t unfolded(uint64_t value) { return static_cast<int64_t>(value >> 1 ^ -(value & 1)); }

}  // namespace

void KeyBlockWriter::put_varint(uint64_t value) {
  for (; value >= 0x80; value >>= 7) out_.put(static_cast<uint8_t>(value | 0x80));
  out_.put(static_cast<uint8_t>(value));
}

void KeyBlockWriter::put_integers(std::span<const int64_t> integers) {
  layout_.clear();
  const StreamHeader header = encode_integers(integers, {}, layout_);
  for (const uint64_t number : {folded(static_cast<int64_t>(header.base)), header.factor, folded(header.slope),
                                uint64_t{header.bytes}, uint64_t(header.layout), uint64_t{header.width}})
    put_varint(number);
  out_.append(layout_.data(), header.bytes);
}

void KeyBlockWriter::put_strings(std::span<const std::string_view> strings) {
  std::array<int64_t, kVectorRows> shared;
  std::array<int64_t, kVectorRows> added;
  std::string_view previous;
  for (size_t i = 0; i < strings.size(); previous = strings[i++]) {
    shared[i] = std::ranges::mismatch(strings[i], previous).in1 - strings[i].begin();
    added[i] = std::ssize(strings[i]) - shared[i];
  }
  put_integers({shared.data(), strings.size()});
  put_integers({added.data(), strings.size()});
  for (size_t i = 0; i < strings.size(); ++i) out_.append(strings[i].substr(shared[i]));
}

KeyBlockReader::KeyBlockReader(std::string_view bytes, uint32_t count)
    : data_(reinterpret_cast<const uint8_t*>(bytes.data())), count_(count), rest_(*this, 0, bytes.size()) {
  require(count > 0 && count <= kVectorRows, "a block of keys has a wrong count");
}

uint64_t KeyBlockReader::get_varint() {
  uint64_t value = 0;
  for (uint32_t length = 0;; ++length) {
    require(length < rest_.size() && 7 * length < 64, "a number in a block of keys has no end");
    const uint8_t byte = data_[rest_.offset() + length];
    value |= uint64_t{byte & 0x7fU} << 7 * length;
    if (byte >= 0x80) continue;
    rest_ = rest_.from(length + 1);
    return value;
  }
}

void KeyBlockReader::get_integers(int64_t* out) {
  StreamHeader header;
  header.base = unfolded(get_varint());
  header.factor = get_varint();
  header.slope = static_cast<int32_t>(unfolded(get_varint()));
  header.bytes = get_varint();
  header.layout = static_cast<LayoutId>(get_varint());
  header.width = get_varint();
  IntegerStream(header, rest_, count_).decode(out);
  rest_ = rest_.from(header.bytes);
}

}  // namespace colonnade::codec
