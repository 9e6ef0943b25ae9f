#include "codec/encodings/blocks.h"
#include "codec/write/interruption.h"

#include <algorithm>

#include "codec/encodings/string_ends.h"
#include "codec/segment_cache.h"

namespace colonnade::codec {
namespace {

constexpr size_t kLeastText = 1024;
constexpr uint32_t kMaxLogBlockBytes = 16;
constexpr const char* kBadBlock = "a compressed block is damaged";

}  // namespace

// The blocks of one stored vector.
class BlockEncoding::Blocks {
 public:
  Blocks(const BlockEncoding& encoding, const StoredVector& vector)
      : encoding_(encoding), log_size_(vector.descriptor.parameter), total_(vector.payload().get<uint32_t>(0)) {
    require(log_size_ <= kMaxLogBlockBytes && total_ <= kMaxVectorBytes, kBadBlock);
    ends_ = vector.payload().from(sizeof total_);
    data_ = ends_.from(count() * sizeof(uint32_t));
  }

  uint32_t total() const { return total_; }
  uint32_t count() const { return block_of(total_ + start(1) - 1); }
  uint32_t block_of(uint32_t position) const { return position >> log_size_; }
  uint32_t start(uint32_t block) const { return block << log_size_; }
  uint32_t size(uint32_t block) const { return std::min(start(1), total_ - start(block)); }

  void decompress(uint32_t block, uint8_t* out) const {
    const uint64_t begin = block == 0 ? 0 : ends_.get<uint32_t>((block - 1) * sizeof(uint32_t));
    const Region stored = data_.slice(begin, ends_.get<uint32_t>(block * sizeof(uint32_t)) - begin);
    if (stored.size() == size(block)) return stored.copy(0, stored.size(), out);
    require(encoding_.decompress(as_text(stored.view(0, stored.size()), stored.size()), {out, size(block)}), kBadBlock);
  }

  // Keeps the last block, since neighbouring rows are often read together.
  std::string_view cached(uint32_t block, SegmentCache& cache) const {
    const uint64_t key = uint64_t{ends_.offset()} << 32 | block;
    if (cache.block_key != key || cache.block.size() != size(block)) {
      cache.block_key.reset();
      decompress(block, cache.block.reset(size(block)));
      cache.block_key = key;
    }
    return as_text(cache.block.data(), cache.block.size());
  }

 private:
  const BlockEncoding& encoding_;
  uint32_t log_size_;
  uint32_t total_;
  Region ends_;
  Region data_;
};

bool BlockEncoding::prepare(EncodeContext& context) const {
  const EncodeOptions& options = context.options;
  if (options.forced_encoding) return true;
  if (options.compression == Compression::kNone || context.column.strings.total_bytes() < kLeastText) return false;
  return compression_ == (options.effort == Effort::kFast ? Compression::kLz4 : options.compression);
}

bool BlockEncoding::encode(const VectorValues& values, EncodeContext& context, VectorDescriptor& descriptor,
                           ByteBuffer& out) const {
  const std::string_view text = concatenated(values, context.text);
  const size_t block_bytes = size_t{1} << log_block_bytes_;
  const size_t count = divide_up(text.size(), block_bytes);
  const int level = context.options.effort == Effort::kFast ? 1 : context.options.compression_level;
  descriptor.parameter = log_block_bytes_;
  descriptor.stream = encode_ends(values, context.options, out);
  out.put<uint32_t>(text.size());
  const size_t ends_offset = out.size();
  out.extend(count * sizeof(uint32_t));

  const size_t data_offset = out.size();
  for (size_t index = 0; index < count; ++index) {
    allow_interruption();
    const std::string_view block = text.substr(index * block_bytes, block_bytes);
    const size_t start = out.size();
    const size_t size = compress(block, level, {out.extend(block.size()), block.size() - 1});
    out.truncate(start + size);
    if (size == 0) out.append(block);
    store<uint32_t>(out.data() + ends_offset + index * sizeof(uint32_t), out.size() - data_offset);
  }
  return true;
}

std::string_view BlockEncoding::bytes_at(Segment& segment, const StoredVector& vector, uint32_t row) const {
  const ByteRange range = string_range(vector.integers(), row);
  const Blocks blocks(*this, vector);
  require(range.begin + range.size <= blocks.total(), kBadBlock);
  ByteBuffer& value = segment.value_buffer();
  value.reset(0);
  while (value.size() < range.size) {
    const uint32_t position = range.begin + value.size();
    const uint32_t block = blocks.block_of(position);
    value.append(
        blocks.cached(block, segment.cache()).substr(position - blocks.start(block), range.size - value.size()));
  }
  return as_text(value.data(), value.size());
}

void BlockEncoding::decode_bytes(Segment& /*segment*/, const StoredVector& vector, ByteBuffer& storage,
                                 std::string_view* out) const {
  const StringEnds ends(vector.integers(), vector.rows);
  const Blocks blocks(*this, vector);
  require(ends.total() == blocks.total(), kBadBlock);
  uint8_t* text = storage.reset(blocks.total());
  for (uint32_t block = 0; block < blocks.count(); ++block) blocks.decompress(block, text + blocks.start(block));
  ends.cut(text, out);
}

}  // namespace colonnade::codec
