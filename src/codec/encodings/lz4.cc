// Blocks in LZ4's block format: see blocks.h.
#include <lz4.h>
#include <lz4hc.h>

#include "codec/encodings/blocks.h"

namespace colonnade::codec {
namespace {

class Lz4 final : public BlockEncoding {
 public:
  constexpr Lz4()
      : BlockEncoding({.id = EncodingId::kLz4,
                       .name = "LZ4",
                       .input = Input::kStrings,
                       .form = VectorForm::kBytes,
                       .weight = 1.6},
                      Compression::kLz4, 13) {}

 private:
  size_t compress(std::string_view block, int level, std::span<uint8_t> out) const override {
    auto* to = reinterpret_cast<char*>(out.data());
    if (level < LZ4HC_CLEVEL_MIN) return LZ4_compress_default(block.data(), to, block.size(), out.size());
    return LZ4_compress_HC(block.data(), to, block.size(), out.size(), level);
  }

  bool decompress(std::string_view block, std::span<uint8_t> out) const override {
    return LZ4_decompress_safe(block.data(), reinterpret_cast<char*>(out.data()), block.size(), out.size()) ==
           std::ssize(out);
  }
};

constexpr Lz4 kInstance;

}  // namespace

extern const Encoding* const kLz4Encoding = &kInstance;

}  // namespace colonnade::codec
