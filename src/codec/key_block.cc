#include "codec/key_block.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "codec/integer/stream.h"

namespace colonnade::codec {
namespace {

// Small numbers of either sign become small.
uint64_t folded(int64_t value) { return static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63); }
int64_t unfolded(uint64_t value) { return static_cast<int64_t>(value >> 1 ^ -(value & 1)); }

void put_varints(std::initializer_list<uint64_t> numbers, ByteBuffer& out) {
  for (uint64_t number : numbers) {
    for (; number >= 0x80; number >>= 7) out.put(static_cast<uint8_t>(number | 0x80));
    out.put(static_cast<uint8_t>(number));
  }
}

}  // namespace

void KeyBlockWriter::put_stream(std::span<const int64_t> integers, ByteBuffer& out) {
  layout_.clear();
  const StreamHeader header = encode_integers(integers, {}, layout_);
  put_varints({folded(static_cast<int64_t>(header.base)), header.factor, folded(header.slope), header.bytes,
               uint64_t(header.layout), header.width},
              out);
  out.append(layout_.data(), header.bytes);
}

// A block is always read whole, so a value may depend on the one before. Gaps and new starts then become exceptions.
bool KeyBlockWriter::try_steps(std::span<const int64_t> integers, ByteBuffer& out) {
  constexpr size_t kProbes = 15;
  const auto [least, greatest] = kernels::range_of(integers.data(), integers.size());
  const uint64_t range = uint64_t(greatest) - uint64_t(least);
  if (integers.size() <= kProbes || range >> 61 != 0) return false;
  std::array<int64_t, kProbes> probes;
  for (size_t i = 0, row = 0; i < kProbes; row = ++i * (integers.size() - 1) / kProbes)
    probes[i] = integers[row + 1] - integers[row];
  std::ranges::sort(probes);
  if (uint64_t(probes[kProbes * 3 / 4] - probes[kProbes / 4]) > range / 8) return false;

  const int64_t usual = probes[kProbes / 2];
  std::array<int64_t, kVectorRows> steps;
  steps[0] = 0;
  int64_t unit = 0;
  for (size_t row = 1; row < integers.size(); ++row) {
    steps[row] = integers[row] - integers[row - 1] - usual;
    if (unit != 1 && (unit == 0 || steps[row] % unit != 0)) unit = std::gcd(unit, steps[row]);
  }
  unit = std::max<int64_t>(unit, 1);
  for (int64_t& step : std::span(steps).first(integers.size())) step = int64_t(folded(unit == 1 ? step : step / unit));
  put_varints({uint64_t(unit), folded(integers[0]), folded(usual)}, out);
  put_stream({steps.data(), integers.size()}, out);
  return true;
}

void KeyBlockWriter::put_integers(std::span<const int64_t> integers) {
  plain_.clear();
  stepped_.clear();
  put_varints({0}, plain_);
  put_stream(integers, plain_);
  const bool takes_steps =
      plain_.size() > integers.size() / 4 && try_steps(integers, stepped_) && stepped_.size() < plain_.size();
  const ByteBuffer& smaller = takes_steps ? stepped_ : plain_;
  out_.append(smaller.data(), smaller.size());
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
  const uint64_t unit = get_varint();
  if (unit == 0) return get_stream(out);
  auto value = uint64_t(unfolded(get_varint()));
  const auto usual = uint64_t(unfolded(get_varint()));
  get_stream(out);
  value -= usual;
  for (int64_t& integer : std::span(out, count_))
    integer = int64_t(value += usual + unit * uint64_t(unfolded(integer)));
}

void KeyBlockReader::get_stream(int64_t* out) {
  StreamHeader header;
  header.base = unfolded(get_varint());
  header.factor = get_varint();
  header.slope = static_cast<int32_t>(unfolded(get_varint()));
  header.bytes = get_varint();
  header.layout = static_cast<LayoutId>(get_varint());
  header.width = get_varint();
  // Most columns of a regular key lie on a line, which needs no multiplication.
  if (header.layout == LayoutId::kConstant && header.slope == 1 << kernels::kSlopeShift) {
    const uint64_t step = header.factor;
    uint64_t next = header.base;
    for (int64_t& integer : std::span(out, count_)) integer = int64_t(std::exchange(next, next + step));
  } else {
    IntegerStream(header, rest_, count_).decode(out);
  }
  rest_ = rest_.from(header.bytes);
}

}  // namespace colonnade::codec
