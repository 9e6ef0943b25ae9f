#include "interchange/parquet/page_reader.h"

#include <lz4.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include "interchange/parquet/thrift.h"
#include "pg/boundary.h"

namespace colonnade::interchange {
namespace {

using thrift::Reader;

constexpr uint64_t kUsualHeaderBytes = 256;

PageHeader read_header(Reader& in) {
  enum : uint8_t { kData = 5, kDictionary = 7, kSecondData };
  PageHeader header;
  const auto read_details = [&](int16_t kind, int16_t id, uint8_t type) {
    if (id == 1) return in.read(type, header.values);
    if (id == (kind == kSecondData ? 4 : 2)) return in.read(type, header.encoding);
    if (kind == kData && id == 3) return in.read(type, header.level_encoding);
    if (kind != kSecondData) return false;
    if (id == 7) header.is_compressed = type == thrift::kTrue;
    return (id == 5 || id == 6) && in.read(type, id == 5 ? header.level_bytes : header.repetition_bytes);
  };
  in.read_fields(thrift::kStruct, [&](int16_t id, uint8_t type) {
    if (id == 1) return in.read(type, header.type);
    if (id == 2 || id == 3) return in.read(type, id == 2 ? header.bytes : header.stored_bytes);
    if (id == 4) return in.read(type, header.checksum);
    if (id != kData && id != kDictionary && id != kSecondData) return false;
    in.read_fields(type, [&](int16_t detail, uint8_t member) { return read_details(id, detail, member); });
    return true;
  });
  return header;
}

// A page may have several gzip members.
bool inflate_all(std::string_view in, std::span<char> out) {
  constexpr int kAnyWrapper = MAX_WBITS + 32;
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(in.data())),
                  .avail_in = uInt(in.size()),
                  .total_in = 0,
                  .next_out = reinterpret_cast<Bytef*>(out.data()),
                  .avail_out = uInt(out.size())};
  if (inflateInit2(&stream, kAnyWrapper) != Z_OK) throw std::bad_alloc();
  int status = inflate(&stream, Z_FINISH);
  while (status == Z_STREAM_END && stream.avail_out > 0 && inflateReset(&stream) == Z_OK)
    status = inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  return status == Z_STREAM_END;
}

bool decompress(PageCodec codec, std::string_view in, std::span<char> out) {
  size_t length = 0;
  switch (codec) {
    case PageCodec::kNone: return in.size() == out.size() && in.copy(out.data(), out.size()) == out.size();
    case PageCodec::kSnappy:
      return snappy::GetUncompressedLength(in.data(), in.size(), &length) && length == out.size() &&
             snappy::RawUncompress(in.data(), in.size(), out.data());
    case PageCodec::kGzip: return inflate_all(in, out);
    case PageCodec::kZstd: {
      static ZSTD_DCtx* const context = ZSTD_createDCtx();
      return context != nullptr &&
             ZSTD_decompressDCtx(context, out.data(), out.size(), in.data(), in.size()) == out.size();
    }
    case PageCodec::kRawLz4:
      return LZ4_decompress_safe(in.data(), out.data(), int(in.size()), int(out.size())) == std::ssize(out);
  }
  return false;
}

}  // namespace

void PageReader::open(const ColumnChunk& chunk) {
  codec_ = chunk.codec;
  page_ = chunk.pages.offset;
  // Old writers left the dictionary's header out of the chunk's length.
  end_ = input_->size();
  header_ = {};
}

// At least so many, unless the file ends first.
std::string_view PageReader::bytes_at(uint64_t offset, uint64_t least) {
  Reader::require(offset <= end_);
  least = std::min(least, end_ - offset);
  if (offset < window_start_ || offset + least > window_start_ + window_.size()) {
    window_.clear();
    const uint64_t length = std::min(least + kUsualHeaderBytes, end_ - offset);
    window_start_ = offset;
    char* place = window_.extend(length);
    window_.clear();
    window_.extend(input_->read(offset, {place, length}));
  }
  return std::string_view(window_.data(), window_.size()).substr(offset - window_start_);
}

const PageHeader& PageReader::next_header() {
  constexpr uint64_t kLongestHeader = uint64_t{16} << 20;
  check_interrupts();
  const uint64_t start = page_ + header_.stored_bytes;
  for (uint64_t length = kUsualHeaderBytes / 2;; length *= 8) {
    const std::string_view bytes = bytes_at(start, length);
    try {
      Reader in(bytes);
      header_ = read_header(in);
      page_ = start + in.read_since(bytes).size();
      break;
    } catch (const thrift::Malformed&) {
      if (bytes.size() < length || length > kLongestHeader) throw;
    }
  }
  Reader::require(header_.stored_bytes <= end_ - page_ && header_.bytes <= INT32_MAX &&
                  header_.stored_bytes <= INT32_MAX);
  return header_;
}

std::string_view PageReader::read_page(GrowingArray<char>& out) {
  const std::string_view stored = bytes_at(page_, header_.stored_bytes).substr(0, header_.stored_bytes);
  const uint64_t levels = uint64_t{header_.level_bytes} + header_.repetition_bytes;
  Reader::require(stored.size() == header_.stored_bytes && levels <= std::min(header_.bytes, header_.stored_bytes));
  if (header_.checksum && crc32_z(0, reinterpret_cast<const Bytef*>(stored.data()), stored.size()) != *header_.checksum)
    throw Error{.code = ERRCODE_BAD_COPY_FILE_FORMAT,
                .message = input_->name() + " is damaged",
                .detail = "A page fails its CRC checksum."};
  out.clear();
  const std::span page(out.extend(header_.bytes + kSlack), header_.bytes);
  stored.copy(page.data(), levels);
  Reader::require(page.size() == levels || decompress(header_.is_compressed ? codec_ : PageCodec::kNone,
                                                      stored.substr(levels), page.subspan(levels)));
  return {page.data(), page.size()};
}

}  // namespace colonnade::interchange
