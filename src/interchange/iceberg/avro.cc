// conda-forge has no build of an Avro library that can be installed beside libarrow.
#include "interchange/iceberg/avro.h"

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>
#include <snappy.h>

#include <deque>
#include <map>

#include "interchange/data/array.h"
#include "interchange/parquet/thrift.h"
#include "interchange_loader/interchange_library.h"
#include "pg/boundary.h"

namespace colonnade::interchange {
namespace {

// Avro's numbers and byte strings are written as Thrift's are.
using Cursor = thrift::Reader;

constexpr int kMaxDepth = 32;

void check_size(size_t bytes) {
  if (std::cmp_greater(bytes, interchange_loader::file_memory_limit() / 16))
    throw BadMetadata{"It is too large for colonnade.file_memory_limit", true};
}

std::string decompress_stream(std::string_view bytes, arrow::Compression::type kind,
                              const arrow::util::CodecOptions& options) {
  constexpr int64_t kPiece = int64_t{256} << 10;
  const auto codec = arrow::util::Codec::Create(kind, options);
  const auto stream =
      codec.ok() ? arrow::io::CompressedInputStream::Make(
                       codec->get(), std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(bytes)))
                 : codec.status();
  for (std::string plain;; check_size(plain.size())) {
    check_interrupts();
    const auto piece = stream.ok() ? (*stream)->Read(kPiece) : stream.status();
    if (!piece.ok()) throw BadMetadata{"It cannot be decompressed"};
    plain += std::string_view(**piece);
    if ((*piece)->size() < kPiece) return plain;
  }
}

// Some writers leave a part of zlib's checksum after a deflated block, so that goes no further than the stream's end.
std::string inflate_block(std::string_view bytes) {
  arrow::util::GZipCodecOptions raw;
  raw.gzip_format = arrow::util::GZipFormat::DEFLATE;
  const auto codec = arrow::util::Codec::Create(arrow::Compression::GZIP, raw);
  const auto inflater = codec.ok() ? (*codec)->MakeDecompressor() : codec.status();
  std::string plain;
  while (!inflater.ok() || !(*inflater)->IsFinished()) {
    const size_t done = plain.size();
    check_size(done);
    plain.resize(2 * done + 4 * bytes.size() + 1);
    const auto step =
        inflater.ok() ? (*inflater)->Decompress(std::ssize(bytes), reinterpret_cast<const uint8_t*>(bytes.data()),
                                                int64_t(plain.size() - done), reinterpret_cast<uint8_t*>(&plain[done]))
                      : inflater.status();
    if (!step.ok() || (step->bytes_read + step->bytes_written == 0 && !(*inflater)->IsFinished()))
      throw BadMetadata{"It cannot be decompressed"};
    bytes.remove_prefix(step->bytes_read);
    plain.resize(done + step->bytes_written);
  }
  return plain;
}

std::string decompress_block(std::string_view bytes, std::string_view codec) {
  if (codec == "null") return std::string(bytes);
  if (codec == "deflate") return inflate_block(bytes);
  if (codec == "zstandard") return decompress_stream(bytes, arrow::Compression::ZSTD, arrow::util::CodecOptions());
  if (codec != "snappy") throw BadMetadata{"Avro's codec \"" + std::string(codec) + "\" is not supported", true};
  bytes.remove_suffix(std::min(bytes.size(), sizeof(uint32_t)));  // A checksum.
  size_t length = 0;
  std::string plain;
  if (snappy::GetUncompressedLength(bytes.data(), bytes.size(), &length)) check_size(length);
  if (!snappy::Uncompress(bytes.data(), bytes.size(), &plain)) throw BadMetadata{"It cannot be decompressed"};
  return plain;
}

std::string_view read_string(Cursor& in) { return in.read_bytes(in.read_signed()); }

// An array or a map comes in blocks. No member here takes less than a byte.
template <class ReadMember>
void read_blocks(Cursor& in, ReadMember read_member) {
  for (int64_t count = 0; (count = in.read_signed()) != 0;) {
    if (count < 0) in.read_signed();
    uint64_t left = count < 0 ? -uint64_t(count) : count;
    Cursor::require(left <= in.rest().size());
    for (; left > 0; --left) read_member();
  }
}

class Schema {
 public:
  explicit Schema(const Json& description) : root_(compile(description, 0)) {}

  Json read(Cursor& in) const {
    size_t room = 1024 + 16 * in.rest().size();
    return read(in, *root_, 0, room);
  }

 private:
  enum class Type : uint8_t {
    kNull,
    kBoolean,
    kInteger,
    kFloat,
    kDouble,
    kBytes,
    kFixed,
    kRecord,
    kArray,
    kMap,
    kUnion
  };

  struct Node {
    Type type;
    size_t size = 0;
    std::vector<std::pair<std::string, const Node*>> members{};
  };

  const Node* compile(const Json& description, int depth) {
    static const std::map<std::string, Type> types = {
        {"null", Type::kNull},    {"boolean", Type::kBoolean}, {"int", Type::kInteger},   {"long", Type::kInteger},
        {"enum", Type::kInteger}, {"float", Type::kFloat},     {"double", Type::kDouble}, {"bytes", Type::kBytes},
        {"string", Type::kBytes}, {"fixed", Type::kFixed},     {"record", Type::kRecord}, {"array", Type::kArray},
        {"map", Type::kMap}};
    Cursor::require(depth < kMaxDepth);
    if (description.is_array()) {
      Node& choice = nodes_.emplace_back(Type::kUnion);
      for (const Json& branch : description) choice.members.emplace_back("", compile(branch, depth + 1));
      return &choice;
    }
    const Json& type = description.is_object() ? description.at("type") : description;
    if (!type.is_string()) return compile(type, depth + 1);
    const auto short_name = [](const std::string& name) { return name.substr(name.rfind('.') + 1); };
    if (!types.contains(type)) {
      Cursor::require(named_.contains(short_name(type)));
      return named_[short_name(type)];
    }
    Node& node = nodes_.emplace_back(types.at(type));
    if (description.contains("name")) named_[short_name(description["name"])] = &node;
    if (node.type == Type::kFixed) node.size = description.at("size");
    if (node.type == Type::kArray || node.type == Type::kMap)
      node.members.emplace_back("", compile(description.at(node.type == Type::kMap ? "values" : "items"), depth + 1));
    if (node.type != Type::kRecord) return &node;
    for (const Json& field : description.at("fields"))
      node.members.emplace_back(field.at("name"), compile(field.at("type"), depth + 1));
    return &node;
  }

  // `room` bounds the values, of which some take no bytes.
  static Json read(Cursor& in, const Node& node, int depth, size_t& room) {
    Cursor::require(depth < kMaxDepth && room-- > 0);
    const auto read_member = [&](size_t index) { return read(in, *node.members[index].second, depth + 1, room); };
    Json value;
    switch (node.type) {
      case Type::kNull: break;
      case Type::kBoolean: return in.read_byte() != 0;
      case Type::kInteger: return in.read_signed();
      case Type::kFloat: return load<float>(in.read_bytes(sizeof(float)).data());
      case Type::kDouble: return load<double>(in.read_bytes(sizeof(double)).data());
      case Type::kBytes: return read_string(in);
      case Type::kFixed: return in.read_bytes(node.size);
      case Type::kRecord:
        value = Json::object();
        for (size_t i = 0; i < node.members.size(); ++i)
          value.get_ref<Json::object_t&>().emplace_back(node.members[i].first, read_member(i));
        break;
      case Type::kArray: read_blocks(in, [&] { value.push_back(read_member(0)); }); break;
      case Type::kMap:
        read_blocks(in, [&] {
          const std::string_view key = read_string(in);
          value.push_back({{"key", key}, {"value", read_member(0)}});
        });
        break;
      case Type::kUnion: {
        const uint64_t branch = in.read_signed();
        Cursor::require(branch < node.members.size());
        return read_member(branch);
      }
    }
    return value;
  }

  std::deque<Node> nodes_;
  std::map<std::string, const Node*> named_;
  const Node* root_;
};

}  // namespace

Json parse_json(std::string_view text) {
  constexpr int kMaxJsonDepth = 256;
  constexpr int64_t kBytesPerValue = 128;
  int64_t bytes = std::ssize(text);
  int depth = 0;
  bool is_in_string = false;
  for (size_t i = 0; i < text.size(); i += is_in_string && text[i] == '\\' ? 2 : 1) {
    if (text[i] == '"') is_in_string = !is_in_string;
    if (!is_in_string) depth += text[i] == '[' || text[i] == '{' ? 1 : text[i] == ']' || text[i] == '}' ? -1 : 0;
    if (depth > kMaxJsonDepth) throw BadMetadata{"Its JSON nests too deeply"};
    if (!is_in_string && (text[i] == ',' || text[i] == '{' || text[i] == '[')) bytes += kBytesPerValue;
  }
  if (bytes > interchange_loader::file_memory_limit())
    throw BadMetadata{"Its JSON needs more memory than colonnade.file_memory_limit", true};
  return Json::parse(text);
}

std::string gunzip(std::string_view bytes) {
  return decompress_stream(bytes, arrow::Compression::GZIP, arrow::util::GZipCodecOptions());
}

void for_each_avro_record(std::string_view file, const std::function<void(const Json& record)>& visit) try {
  constexpr size_t kMarkerBytes = 16;
  Cursor in(file);
  Cursor::require(in.read_bytes(4) == "Obj\x01");
  std::map<std::string_view, std::string_view> header = {{"avro.codec", "null"}};
  read_blocks(in, [&] {
    const std::string_view key = read_string(in);
    header[key] = read_string(in);
  });
  const Schema schema(parse_json(header["avro.schema"]));
  for (const std::string_view marker = in.read_bytes(kMarkerBytes); !in.rest().empty();) {
    uint64_t records = in.read_signed();
    const std::string block = decompress_block(read_string(in), header["avro.codec"]);
    Cursor::require(in.read_bytes(kMarkerBytes) == marker && records <= block.size());
    Cursor values(block);
    for (; records > 0; --records) {
      check_interrupts();
      visit(schema.read(values));
    }
    Cursor::require(values.rest().empty());
  }
} catch (const thrift::Malformed&) {
  throw BadMetadata{"It is not valid Avro"};
}

}  // namespace colonnade::interchange
