// Blocks that are each a zstd frame: see blocks.h.
#include <zstd.h>

#include <memory>
#include <new>

#include "codec/encodings/blocks.h"

namespace colonnade::codec {
namespace {

// Making a context costs more than a block does, so each thread keeps one of each kind.
template <class Context, Context* (*kCreate)(), size_t (*kFree)(Context*)>
Context* shared_context() {
  thread_local std::unique_ptr<Context, size_t (*)(Context*)> context(nullptr, kFree);
  if (!context) context.reset(kCreate());
  if (!context) throw std::bad_alloc();
  return context.get();
}

class Zstd final : public BlockEncoding {
 public:
  constexpr Zstd()
      : BlockEncoding({.id = EncodingId::kZstd,
                       .name = "zstd",
                       .input = Input::kStrings,
                       .form = VectorForm::kBytes,
                       .weight = 3},
                      Compression::kZstd, 13) {}

 private:
  size_t compress(std::string_view block, int level, std::span<uint8_t> out) const override {
    ZSTD_CCtx* context = shared_context<ZSTD_CCtx, ZSTD_createCCtx, ZSTD_freeCCtx>();
    const size_t size = ZSTD_compressCCtx(context, out.data(), out.size(), block.data(), block.size(), level);
    return ZSTD_isError(size) ? 0 : size;
  }

  bool decompress(std::string_view block, std::span<uint8_t> out) const override {
    ZSTD_DCtx* context = shared_context<ZSTD_DCtx, ZSTD_createDCtx, ZSTD_freeDCtx>();
    return ZSTD_decompressDCtx(context, out.data(), out.size(), block.data(), block.size()) == out.size();
  }
};

constexpr Zstd kInstance;

}  // namespace

extern const Encoding* const kZstdEncoding = &kInstance;

}  // namespace colonnade::codec
