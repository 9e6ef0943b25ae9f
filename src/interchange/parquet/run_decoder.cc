#include "interchange/parquet/run_decoder.h"

#include <algorithm>

#include "codec/kernels.h"
#include "interchange/data/array.h"

namespace colonnade::interchange {

RunDecoder::RunDecoder(std::string_view bytes, uint32_t width) : in_(bytes), width_(width) {
  thrift::Reader::require(width <= 32);
}

RunDecoder RunDecoder::of_bits(std::string_view bytes) {
  RunDecoder bits({}, 1);
  bits.packed_ = reinterpret_cast<const uint8_t*>(bytes.data());
  bits.left_ = 8 * bytes.size();
  return bits;
}

// Some writers leave out the padding of the last run.
void RunDecoder::open_run() {
  while (left_ == 0) {
    const uint64_t header = in_.read_varint();
    thrift::Reader::require(header <= UINT32_MAX);
    const bool is_packed = header % 2 == 1;
    const std::string_view bytes =
        in_.read_bytes(is_packed ? std::min(header / 2 * width_, in_.rest().size()) : (width_ + 7) / 8);
    packed_ = is_packed && width_ > 0 ? reinterpret_cast<const uint8_t*>(bytes.data()) : nullptr;
    left_ = packed_ != nullptr ? 8 * bytes.size() / width_ : is_packed ? header / 2 * 8 : header / 2;
    position_ = value_ = 0;
    if (!is_packed) bytes.copy(reinterpret_cast<char*>(&value_), bytes.size());
  }
}

void RunDecoder::read(int64_t* out, uint32_t count) {
  while (count > 0) {
    open_run();
    auto taken = static_cast<uint32_t>(std::min<uint64_t>(count, left_));
    if (packed_ == nullptr) {
      std::fill_n(out, taken, value_);
    } else if (position_ % 8 == 0) {
      codec::kernels::unpack(packed_ + position_ / 8 * width_, width_, taken, {}, out);
    } else {
      taken = 1;
      const uint64_t bit = position_ * width_;
      *out = static_cast<int64_t>(load<uint64_t>(packed_ + bit / 8) >> bit % 8 & ((uint64_t{1} << width_) - 1));
    }
    out += taken;
    count -= taken;
    left_ -= taken;
    position_ += taken;
  }
}

void RunDecoder::skip(uint64_t count) {
  while (count > 0) {
    open_run();
    const uint64_t taken = std::min(count, left_);
    count -= taken;
    left_ -= taken;
    position_ += taken;
  }
}

bool RunDecoder::skip_repeats_of(uint64_t value, uint64_t count) {
  open_run();
  const bool is_repeated = packed_ == nullptr && value_ == value && left_ >= count;
  if (is_repeated) left_ -= count;
  return is_repeated;
}

}  // namespace colonnade::interchange
