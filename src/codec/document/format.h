// A segment of documents holds their frequent paths as segments of their own:
//
//   [DocumentHeader][a StoredNode for each node][the nodes' keys][the parts, each an ordinary segment]
//
// The nodes are a tree of keys, each before its descendants. The first is the root, and has no key. docs/encodings.md
// has the rest.
#pragma once

#include <string>
#include <vector>

#include "codec/segment_format.h"

namespace colonnade::codec {

// The keys that lead from a document's root to a value.
using Path = std::vector<std::string>;

// Stored on disk: never renumbered or reused.
enum class NodeType : uint8_t {
  kObject = 0,   // The others are leaves, and have values.
  kString = 1,   // Its bytes.
  kNumber = 2,   // A numeric, or an integer if the part has no others.
  kBoolean = 3,  // 0 or 1.
  kAny = 4,      // A jsonb.
};

constexpr bool can_be_stored_as(NodeType type, ValueKind kind) {
  if (type == NodeType::kNumber) return kind == ValueKind::kInteger || kind == ValueKind::kNumeric;
  return kind == (type == NodeType::kBoolean ? ValueKind::kInteger : ValueKind::kBytes);
}

// Why a leaf's value is NULL in a row. Stored on disk: never renumbered or reused.
enum class LeafState : uint8_t {
  kAbsent = 0,  // Also where the value is not NULL.
  kJsonNull = 1,
  kInRemainder = 2,  // If the document has the path at all.
};

// A ValueKind that no ordinary segment has.
inline constexpr uint8_t kDocumentKind = 6;
inline constexpr uint32_t kMostPathKeys = 8;

// A part that is not there has no bytes. Offsets count from the segment's start.
struct Part {
  uint32_t offset = 0;
  uint32_t bytes = 0;
};

struct DocumentHeader {
  uint8_t version = kSegmentVersion;
  uint8_t kind = kDocumentKind;
  uint16_t nodes = 0;
  uint32_t key_bytes = 0;
  Part remainder;
};
static_assert(sizeof(DocumentHeader) == 16);

struct StoredNode {
  NodeType type = NodeType::kObject;
  uint8_t key_bytes = 0;
  uint16_t end = 0;  // The first node that is not it or below it.
  Part values;
  Part states;
};
static_assert(sizeof(StoredNode) == 20);

struct PathNode : StoredNode {
  std::string_view key;
};

}  // namespace colonnade::codec
