#include "codec/document/document_writer.h"

#include <utility>

#include "codec/column_builder.h"
#include "codec/document/objects.h"
#include "codec/document/path_choice.h"
#include "codec/write/interruption.h"

namespace colonnade::codec {
namespace {

constexpr uint32_t kLeastRows = 256;
// With so few distinct documents, a dictionary is smaller and lets a query look at each only once.
constexpr uint32_t kRowsPerRepeatedDocument = 8;
// A fetch would decompress a block for each part. That is left to the parts that make up much of a row.
constexpr size_t kLeastBytesForBlocks = 32;

struct PartBuilder {
  ColumnBuilder builder;
  size_t bytes = 0;

  explicit PartBuilder(ValueKind kind) : builder(kind, {}) {}

  void append(std::string_view value) {
    builder.append_bytes(value);
    bytes += value.size();
  }

  Part write(EncodeOptions options, std::vector<uint8_t>& out, size_t start) {
    options.splits_documents = false;
    if (bytes < kLeastBytesForBlocks * builder.rows()) options.compression = Compression::kNone;
    const size_t offset = out.size();
    std::exchange(builder, {builder.kind(), {}}).finish_part(options, out);
    if (out.size() - start > UINT32_MAX) throw std::length_error("a column segment is too large");
    return {uint32_t(offset - start), uint32_t(out.size() - offset)};
  }
};

class Splitter {
 public:
  explicit Splitter(std::vector<PathNode> paths) : paths_(std::move(paths)) {
    nodes_.reserve(paths_.size());
    for (const PathNode& path : paths_) {
      nodes_.emplace_back(PartBuilder(path.type == NodeType::kNumber    ? ValueKind::kNumeric
                                      : path.type == NodeType::kBoolean ? ValueKind::kInteger
                                                                        : ValueKind::kBytes));
    }
  }

  void add_null() {
    pass_over(0, LeafState::kAbsent);
    remainder_.builder.append_null();
  }
  void add_opaque(std::string_view bytes) {
    pass_over(0, LeafState::kInRemainder);
    remainder_.builder.append_opaque(bytes);
  }
  void add(std::string_view document) { remainder_.append(split(0, document).value_or(document)); }

  // Strings are looked up one leaf at a time, since the tables of all leaves would not fit the processor's cache.
  void take_in_strings() {
    for (Node& leaf : nodes_) {
      leaf.values.builder.append_strings(leaf.strings, leaf.string_nulls.data());
      leaf.strings.clear();
      leaf.string_nulls.clear();
    }
  }

  void write(const EncodeOptions& options, std::vector<uint8_t>& out) {
    take_in_strings();
    const size_t start = out.size();
    DocumentHeader header{.nodes = uint16_t(paths_.size())};
    out.resize(start + sizeof header + paths_.size() * sizeof(StoredNode));
    for (const PathNode& path : paths_) {
      out.insert(out.end(), path.key.begin(), path.key.end());
      header.key_bytes += path.key_bytes;
    }
    EncodeOptions unsearched = options;
    unsearched.bloom = BloomMode::kOff;
    const uint32_t rows = remainder_.builder.rows();
    header.remainder = remainder_.write(unsearched, out, start);
    store(&out[start], header);
    for (size_t number = 0; number < paths_.size(); ++number) {
      StoredNode stored = paths_[number];
      Node& node = nodes_[number];
      if (stored.type != NodeType::kObject)
        stored.values = node.values.write(stored.type == NodeType::kAny ? unsearched : options, out, start);
      if (node.states.builder.rows() > 0) {
        node.pad_states(rows);
        stored.states = node.states.write(unsearched, out, start);
      }
      store(&out[start + sizeof header + number * sizeof stored], stored);
    }
  }

 private:
  struct Node {
    PartBuilder values;
    PartBuilder states{ValueKind::kInteger};  // It ends with the last that is not 0.
    std::vector<Member> members{};
    ByteBuffer buffer{};
    // The rows of a leaf of strings that are not in `values` yet. They point into the documents.
    std::vector<std::string_view> strings{};
    std::vector<uint8_t> string_nulls{};

    void add_string(std::string_view bytes, bool is_null) {
      strings.push_back(bytes);
      string_nulls.push_back(is_null ? 1 : 0);
      values.bytes += bytes.size();
    }
    void pad_states(uint32_t rows) {
      while (states.builder.rows() < rows) states.builder.append_word(0);
    }
  };

  // For the leaves from this node down.
  void pass_over(uint32_t number, LeafState state) {
    for (uint32_t below = number; below < paths_[number].end; ++below) {
      if (paths_[below].type == NodeType::kObject) continue;
      Node& leaf = nodes_[below];
      if (state != LeafState::kAbsent) {
        leaf.pad_states(leaf.values.builder.rows() + leaf.strings.size());
        leaf.states.builder.append_word(int64_t(state));
      }
      paths_[below].type == NodeType::kString ? leaf.add_string({}, true) : leaf.values.builder.append_null();
    }
  }

  // False, with nothing done, if the leaf can't hold the value.
  static bool hold(NodeType type, Node& leaf, const JsonValue& value) {
    if (type == NodeType::kString && value.type == JsonType::kString) {
      leaf.add_string(value.bytes, false);
    } else if (type == NodeType::kNumber && value.type == JsonType::kNumber && value.bytes.size() > jsonb::kWord &&
               load<uint32_t>(value.bytes.data()) == jsonb::number_head(value.bytes.size())) {
      leaf.values.builder.append_bytes(value.bytes.substr(jsonb::kWord));
    } else if (type == NodeType::kBoolean && (value.type == JsonType::kFalse || value.type == JsonType::kTrue)) {
      leaf.values.builder.append_word(value.type == JsonType::kTrue ? 1 : 0);
    } else if (type == NodeType::kAny && value.type != JsonType::kContainer) {
      leaf.buffer.clear();
      leaf.buffer.put(scalar_head(value));
      leaf.buffer.append(value.bytes);
      leaf.values.append(as_text(leaf.buffer.data(), leaf.buffer.size()));
    } else if (type == NodeType::kAny && !Document(value.bytes).is_scalar()) {
      leaf.values.append(value.bytes);
    } else {
      return false;
    }
    return true;
  }

  enum class Taken : uint8_t { kNothing, kSome, kAll };

  // Leaves in `value` what is not taken.
  Taken take(uint32_t number, JsonValue& value) {
    const NodeType type = paths_[number].type;
    if (type != NodeType::kObject) {
      if (value.type == JsonType::kNull) {
        pass_over(number, LeafState::kJsonNull);
      } else if (!hold(type, nodes_[number], value)) {
        pass_over(number, LeafState::kInRemainder);
        return Taken::kNothing;
      }
      return Taken::kAll;
    }
    if (value.type != JsonType::kContainer || !Document(value.bytes).is_object()) {
      pass_over(number, LeafState::kAbsent);
      return Taken::kNothing;
    }
    const std::optional<std::string_view> rest = split(number, value.bytes);
    value.bytes = rest.value_or(value.bytes);
    return !rest ? Taken::kNothing : rest->size() > jsonb::kWord ? Taken::kSome : Taken::kAll;
  }

  // Gives each leaf below the node its row, and returns the object without what they took. Nothing if they took
  // nothing.
  std::optional<std::string_view> split(uint32_t number, std::string_view bytes) {
    std::vector<Member>& members = nodes_[number].members;
    if (!read_object(bytes, members)) {
      pass_over(number, LeafState::kInRemainder);
      return std::nullopt;
    }
    const uint32_t end = paths_[number].end;
    uint32_t child = number + 1;
    uint32_t kept = 0;
    bool takes_any = false;
    for (Member member : members) {
      Taken taken = Taken::kNothing;
      for (; child < end; child = paths_[child].end) {
        if (paths_[child].key == member.key) {
          taken = take(std::exchange(child, paths_[child].end), member.value);
          break;
        }
        if (precedes(member.key, paths_[child].key)) break;
        pass_over(child, LeafState::kAbsent);
      }
      takes_any = takes_any || taken != Taken::kNothing;
      if (taken != Taken::kAll) members[kept++] = member;
    }
    for (; child < end; child = paths_[child].end) pass_over(child, LeafState::kAbsent);
    if (!takes_any) return std::nullopt;

    uint8_t* rest = nodes_[number].buffer.reset(2 * bytes.size());
    ObjectWriter object(rest, kept);
    for (uint32_t i = 0; i < kept; ++i) object.add_key(members[i].key);
    for (uint32_t i = 0; i < kept; ++i) object.add(members[i].value);
    return as_text(rest, object.end() - rest);
  }

  std::vector<PathNode> paths_;
  std::vector<Node> nodes_;
  PartBuilder remainder_{ValueKind::kBytes};
};

}  // namespace

bool write_documents(const Column& documents, const EncodeOptions& options, std::vector<uint8_t>& out) {
  if (documents.rows() < kLeastRows || documents.strings.size() * kRowsPerRepeatedDocument <= documents.ordinary_rows())
    return false;
  std::vector<PathNode> paths = choose_paths(documents);
  if (paths.empty()) return false;
  Splitter splitter(std::move(paths));
  for (uint32_t row = 0; row < documents.rows(); ++row) {
    if (row % kVectorRows == 0) {
      allow_interruption();
      splitter.take_in_strings();
    }
    if (documents.nulls.contains(row)) {
      splitter.add_null();
      continue;
    }
    const std::string_view bytes = documents.strings[documents.codes[row]];
    documents.opaque.contains(row) ? splitter.add_opaque(bytes) : splitter.add(bytes);
  }
  splitter.write(options, out);
  return true;
}

}  // namespace colonnade::codec
