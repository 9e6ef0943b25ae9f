#include "codec/document/document_reader.h"

#include "codec/numeric.h"

namespace colonnade::codec {
namespace {

constexpr const char* kBadTree = "the paths of a segment of documents are no tree";
constexpr const char* kBadPart = "a part of a segment of documents does not fit the others";

}  // namespace

struct DocumentReader::DecodedLeaf {
  uint32_t number;
  Held::Kind kind = Held::Kind::kNothing;
  uint8_t scale = 0;
  RowMask nulls{};
  RowMask json_nulls{};
  std::unique_ptr<int64_t[]> words{};
  std::unique_ptr<std::string_view[]> bytes{};
};

void DocumentReader::open(const Region& region) {
  paths_.clear();
  region_ = region;
  header_ = region.get<DocumentHeader>(0);
  require(header_.version == kSegmentVersion, "a column segment has an unknown version");
  require(header_.nodes > 0 && header_.nodes <= kMostNodes, kBadTree);
  const Region tree = region.slice(sizeof header_, header_.nodes * sizeof(StoredNode) + uint64_t{header_.key_bytes});
  tree.copy(0, tree.size(), tree_.reset(tree.size()));
  if (nodes_.size() < header_.nodes) nodes_.resize(header_.nodes);

  std::string_view keys = as_text(tree_.data(), tree_.size()).substr(header_.nodes * sizeof(StoredNode));
  std::array<uint32_t, kMostPathKeys + 1> ancestors{};
  uint32_t depth = 0;
  for (uint32_t number = 0; number < header_.nodes; ++number) {
    const auto stored = load<StoredNode>(tree_.data() + number * sizeof(StoredNode));
    while (depth > 0 && paths_[ancestors[depth - 1]].end == number) --depth;
    const uint32_t parent = ancestors[std::max(depth, 1U) - 1];
    const bool is_object = stored.type == NodeType::kObject;
    require((number == 0 ? is_object && stored.end == header_.nodes : stored.end <= paths_[parent].end) &&
                (is_object ? stored.end > number : stored.end == number + 1) && stored.type <= NodeType::kAny &&
                stored.key_bytes <= keys.size() && depth < ancestors.size(),
            kBadTree);
    paths_.push_back({stored, keys.substr(0, stored.key_bytes)});
    keys.remove_prefix(stored.key_bytes);
    Node& node = nodes_[number];
    node.type = stored.type;
    node.parent = parent;
    node.is_open = false;
    node.children.clear();
    node.last_shape = 0;
    if (number > 0) nodes_[parent].children.push_back(number);
    ancestors[depth++] = number;
  }
  remainder_.open_part(remainder_region());
  require(remainder_.kind() == ValueKind::kBytes, kBadPart);
}

// The last node on the path.
const PathNode* DocumentReader::descend(const Path& path, size_t& keys_used) const {
  uint32_t number = 0;
  for (keys_used = 0; keys_used < path.size(); ++keys_used) {
    uint32_t child = number + 1;
    while (child < paths_[number].end && paths_[child].key != path[keys_used]) child = paths_[child].end;
    if (child == paths_[number].end) break;
    number = child;
  }
  return &paths_[number];
}

const PathNode* DocumentReader::leaf_at(const Path& path) const {
  size_t keys_used = 0;
  const PathNode* node = descend(path, keys_used);
  return keys_used == path.size() && node->type != NodeType::kObject ? node : nullptr;
}

DocumentReader::NodeSet DocumentReader::leaves_for(std::span<const Path> paths) const {
  NodeSet leaves;
  for (const Path& path : paths) {
    size_t keys_used = 0;
    const PathNode* node = descend(path, keys_used);
    if (keys_used < path.size() && node->type == NodeType::kObject) continue;
    for (size_t below = node - paths_.data(); below < node->end; ++below)
      leaves[below] = paths_[below].type != NodeType::kObject;
  }
  return leaves;
}

inline DocumentReader::Node& DocumentReader::opened(uint32_t leaf) {
  Node& node = nodes_[leaf];
  if (node.is_open) return node;
  const PathNode& path = paths_[leaf];
  for (auto* reader : {&node.values, &node.states}) {
    if (!*reader) *reader = std::make_unique<ColumnReader>();
  }
  node.values->open_part(region_of(path.values));
  require(node.values->rows() == remainder_.rows() && can_be_stored_as(path.type, node.values->kind()), kBadPart);
  if (path.states.bytes > 0) {
    node.states->open_part(region_of(path.states));
    require(node.states->rows() == remainder_.rows() && node.states->kind() == ValueKind::kInteger, kBadPart);
  }
  node.is_open = true;
  return node;
}

inline void DocumentReader::mark_ancestors(uint32_t leaf) {
  for (Node* above = &nodes_[nodes_[leaf].parent]; above->held.kind == Held::Kind::kNothing;
       above = &nodes_[above->parent])
    above->held.kind = Held::Kind::kBytes;
}

// A view lasts only until the next read, so the bytes are copied, and each word says where to.
Value DocumentReader::get(uint32_t row) {
  Value rest = remainder_.get(row);
  if (rest.state != ValueState::kPresent) return rest;
  copies_.clear();
  copies_.append(rest.bytes);
  for (uint32_t number = 0; number < paths_.size(); ++number) {
    Held& held = nodes_[number].held = {};
    if (paths_[number].type == NodeType::kObject) continue;
    Node& leaf = opened(number);
    const Value value = leaf.values->get(row);
    if (value.state == ValueState::kNull) {
      if (paths_[number].states.bytes == 0 || leaf.states->get(row).word != int64_t(LeafState::kJsonNull)) continue;
      held.kind = Held::Kind::kJsonNull;
    } else if (leaf.values->kind() == ValueKind::kInteger) {
      held = {Held::Kind::kWord, 0, value.word};
    } else {
      held = {Held::Kind::kBytes, 0, int64_t(copies_.size()), value.bytes};
      copies_.append(value.bytes);
    }
    mark_ancestors(number);
  }
  for (uint32_t number = 0; number < paths_.size(); ++number) {
    Held& held = nodes_[number].held;
    if (held.kind == Held::Kind::kBytes) held.bytes = as_text(copies_.data() + held.word, held.bytes.size());
  }
  document_.clear();
  write_document(as_text(copies_.data(), rest.bytes.size()), copies_.size(), document_);
  return {ValueState::kPresent, 0, as_text(document_.data(), document_.size())};
}

void DocumentReader::decode_leaf(uint32_t vector, std::span<const uint16_t> rows, DecodedLeaf& out) {
  Node& leaf = opened(out.number);
  const VectorInfo info = leaf.values->info(vector);
  leaf.values->decode_nulls(vector, out.nulls);
  if (info.null_count > 0 && paths_[out.number].states.bytes > 0)
    leaf.states->select_between(vector, int64_t(LeafState::kJsonNull), int64_t(LeafState::kJsonNull), out.json_nulls);
  if (info.null_count == info.rows) return;
  if (info.form == VectorForm::kWords || info.form == VectorForm::kScaled) {
    out.kind = Held::Kind::kWord;
    out.scale = info.scale;
    out.words = std::make_unique_for_overwrite<int64_t[]>(kVectorRows);
    rows.empty() ? leaf.values->decode_words(vector, out.words.get())
                 : leaf.values->decode_words(vector, rows, out.words.get());
  } else {
    out.kind = Held::Kind::kBytes;
    out.bytes = std::make_unique<std::string_view[]>(kVectorRows);
    rows.empty() ? leaf.values->decode_bytes(vector, out.bytes.get())
                 : leaf.values->decode_bytes(vector, rows, out.bytes.get());
  }
}

void DocumentReader::decode(uint32_t vector, std::span<const uint16_t> rows, const NodeSet& leaves, ByteBuffer& memory,
                            std::string_view* out) {
  // Setting a vector's leaves out costs as much as so many rows do one by one.
  constexpr size_t kFewRows = 4;
  memory.clear();
  const uint32_t count = rows.empty() ? remainder_.info(vector).rows : rows.size();
  const auto row_at = [rows](uint32_t i) { return rows.empty() ? i : rows[i]; };
  std::vector<DecodedLeaf> decoded;
  const bool is_by_row = count <= kFewRows && leaves.all();
  if (!is_by_row) rows.empty() ? remainder_.decode_bytes(vector, out) : remainder_.decode_bytes(vector, rows, out);
  for (uint32_t number = 0; number < paths_.size() && !is_by_row; ++number) {
    nodes_[number].held = {};
    if (leaves[number] && paths_[number].type != NodeType::kObject)
      decode_leaf(vector, rows, decoded.emplace_back(number));
  }

  std::array<uint32_t, kVectorRows + 1> ends;
  ends[0] = 0;
  for (uint32_t i = 0; i < count; ++i) {
    const uint32_t row = row_at(i);
    size_t held_bytes = 0;
    for (const DecodedLeaf& leaf : decoded) {
      Held& held = nodes_[leaf.number].held;
      held.kind = !leaf.nulls.test(row)       ? leaf.kind
                  : leaf.json_nulls.test(row) ? Held::Kind::kJsonNull
                                              : Held::Kind::kNothing;
      held.scale = leaf.scale;
      if (held.kind == Held::Kind::kWord) held.word = leaf.words[row];
      if (held.kind == Held::Kind::kBytes) held_bytes += (held.bytes = leaf.bytes[row]).size();
      if (held.kind != Held::Kind::kNothing) mark_ancestors(leaf.number);
    }
    is_by_row ? memory.append(get(vector * kVectorRows + row).bytes) : write_document(out[row], held_bytes, memory);
    require(memory.size() <= kMaxVectorBytes, "a vector's values are too large");
    ends[i + 1] = memory.size();
  }
  for (uint32_t i = 0; i < count; ++i) out[row_at(i)] = as_text(memory.data() + ends[i], ends[i + 1] - ends[i]);
}

// A document that no leaf has anything of is its remainder, which may be any bytes.
inline void DocumentReader::write_document(std::string_view rest, size_t held_bytes, ByteBuffer& out) {
  if (nodes_[0].held.kind == Held::Kind::kNothing) return out.append(rest);
  constexpr size_t kNodeBytes = ObjectWriter::kMemberBytes + jsonb::kWord + kMaxNumericBytes;
  const size_t most = paths_.size() * kNodeBytes + header_.key_bytes + 2 * rest.size() + held_bytes;
  const uint8_t* end = write_object(0, rest, out.extend(most));
  out.truncate(end - out.data());
}

[[gnu::always_inline]] inline void DocumentReader::write_value(uint32_t number, std::string_view rest,
                                                               ObjectWriter& object) {
  const Held& held = nodes_[number].held;
  if (held.kind == Held::Kind::kJsonNull) return object.add({JsonType::kNull});
  switch (nodes_[number].type) {
    case NodeType::kObject:
      return object.add(JsonType::kContainer, [&](uint8_t* to) { return write_object(number, rest, to); });
    case NodeType::kString: return object.add({JsonType::kString, held.bytes});
    case NodeType::kBoolean: return object.add({held.word != 0 ? JsonType::kTrue : JsonType::kFalse});
    case NodeType::kAny: {
      const Document document(held.bytes);
      return object.add(document.is_scalar() && document.size() > 0 ? document[0]
                                                                    : JsonValue{JsonType::kContainer, held.bytes});
    }
    case NodeType::kNumber:
      return object.add(JsonType::kNumber, [&](uint8_t* to) {
        uint8_t* digits = to + jsonb::kWord;
        uint8_t* end = held.kind == Held::Kind::kBytes
                           ? ObjectWriter::copy(held.bytes, digits)
                           : digits + write_numeric(held.word, held.scale, reinterpret_cast<char*>(digits));
        store(to, jsonb::number_head(end - to));
        return end;
      });
  }
}

// Most rows have nothing left over, and the keys of the row before. This clears the node's mark.
uint8_t* DocumentReader::write_object(uint32_t number, std::string_view rest, uint8_t* out) {
  Node& node = nodes_[number];
  node.held.kind = Held::Kind::kNothing;
  if (rest.size() > jsonb::kWord || node.children.size() > 64) {
    node.rest.clear();
    require(rest.size() <= jsonb::kWord || read_object(rest, node.rest), kBadPart);
    return merge_object(node, out);
  }
  const uint16_t* children = node.children.data();
  uint64_t shape = 0;
  uint32_t members = 0;
  for (size_t i = 0; i < node.children.size(); ++i) {
    const uint64_t is_held = nodes_[children[i]].held.kind != Held::Kind::kNothing ? 1 : 0;
    shape |= is_held << i;
    members += is_held;
  }
  ObjectWriter object(out, members);
  if (shape == node.last_shape) {
    object.take_keys(as_text(node.last_head.data(), node.last_head.size()), members);
  } else {
    for (uint64_t left = shape; left != 0; left &= left - 1)
      object.add_key(paths_[children[std::countr_zero(left)]].key);
    node.last_shape = shape;
    ObjectWriter::copy(as_text(out, object.end() - out), node.last_head.reset(object.end() - out));
  }
  for (uint64_t left = shape; left != 0; left &= left - 1) write_value(children[std::countr_zero(left)], {}, object);
  return object.end();
}

uint8_t* DocumentReader::merge_object(Node& node, uint8_t* out) {
  node.members.clear();
  auto other = node.rest.cbegin();
  for (const uint32_t child : node.children) {
    if (nodes_[child].held.kind == Held::Kind::kNothing) continue;
    for (; other != node.rest.end() && precedes(other->key, paths_[child].key); ++other)
      node.members.emplace_back(0, &*other);
    node.members.emplace_back(child, other != node.rest.end() && other->key == paths_[child].key ? &*other++ : nullptr);
  }
  for (; other != node.rest.end(); ++other) node.members.emplace_back(0, &*other);

  ObjectWriter object(out, node.members.size());
  for (const auto& [child, left] : node.members) object.add_key(child != 0 ? paths_[child].key : left->key);
  for (const auto& [child, left] : node.members)
    child == 0 ? object.add(left->value) : write_value(child, left != nullptr ? left->value.bytes : "", object);
  return object.end();
}

}  // namespace colonnade::codec
