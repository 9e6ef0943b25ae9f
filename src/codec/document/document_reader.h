// Finds the parts of a segment of documents, and puts documents together from them.
#pragma once

#include <bitset>

#include "codec/column_reader.h"
#include "codec/document/format.h"
#include "codec/document/objects.h"

namespace colonnade::codec {

class DocumentReader {
 public:
  static constexpr size_t kMostNodes = 4096;
  using NodeSet = std::bitset<kMostNodes>;

  void open(const Region& region);

  std::span<const PathNode> nodes() const { return paths_; }
  Region region_of(Part part) const { return region_.slice(part.offset, part.bytes); }
  Region remainder_region() const { return region_of(header_.remainder); }
  // Null unless the path ends at a leaf.
  const PathNode* leaf_at(const Path& path) const;
  // The leaves on or below any of the paths.
  NodeSet leaves_for(std::span<const Path> paths) const;

  // It lasts until the next call of get().
  Value get(uint32_t row);
  // As ColumnReader::decode_bytes(), with all rows if `rows` is empty. What the other leaves hold is left out, which
  // changes nothing at the paths that these were chosen for. The bytes are in `memory`.
  void decode(uint32_t vector, std::span<const uint16_t> rows, const NodeSet& leaves, ByteBuffer& memory,
              std::string_view* out);

 private:
  // What a leaf has for one row. Integers and scaled numerics are only a word.
  struct Held {
    enum class Kind : uint8_t { kNothing, kJsonNull, kWord, kBytes };
    Kind kind = Kind::kNothing;
    uint8_t scale = 0;
    int64_t word = 0;
    std::string_view bytes;
  };
  struct Node {
    Held held;  // For an object, only whether a leaf below has anything.
    NodeType type = NodeType::kObject;
    uint32_t parent = 0;
    bool is_open = false;
    std::unique_ptr<ColumnReader> values;
    std::unique_ptr<ColumnReader> states;

    // Those of an object.
    std::vector<uint16_t> children;
    std::vector<Member> rest;
    std::vector<std::pair<uint32_t, const Member*>> members;  // Each has a node, a member of the rest, or both.
    uint64_t last_shape = 0;  // A bit for each of the children that `last_head` has the keys of.
    ByteBuffer last_head;
  };
  struct DecodedLeaf;

  const PathNode* descend(const Path& path, size_t& keys_used) const;
  Node& opened(uint32_t leaf);
  void decode_leaf(uint32_t vector, std::span<const uint16_t> rows, DecodedLeaf& out);
  void mark_ancestors(uint32_t leaf);
  void write_document(std::string_view rest, size_t held_bytes, ByteBuffer& out);
  // These two return the end of what they have written.
  uint8_t* write_object(uint32_t number, std::string_view rest, uint8_t* out);
  uint8_t* merge_object(Node& node, uint8_t* out);
  void write_value(uint32_t number, std::string_view rest, ObjectWriter& object);

  Region region_;
  DocumentHeader header_;
  ByteBuffer tree_;  // As it is stored, with the keys.
  std::vector<PathNode> paths_;
  std::vector<Node> nodes_;
  ColumnReader remainder_;
  ByteBuffer copies_;
  ByteBuffer document_;
};

}  // namespace colonnade::codec
