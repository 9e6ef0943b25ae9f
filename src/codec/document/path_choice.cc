#include "codec/document/path_choice.h"

#include <map>

#include "codec/document/objects.h"
#include "codec/write/interruption.h"

namespace colonnade::codec {
namespace {

constexpr uint32_t kRowsPerFrequentValue = 32;
constexpr uint32_t kLeastSightings = 4;
constexpr size_t kMostCandidates = 16384;
// Putting a document together reads every leaf, whether or not the document has it.
constexpr size_t kMostLeaves = 256;
constexpr size_t kFreeLeaves = 8;
constexpr size_t kLeavesPerValue = 4;

struct Candidate {
  std::map<std::string_view, Candidate, decltype(&precedes)> members{precedes};
  uint32_t count = 0;
  uint32_t nulls = 0;
  std::array<uint32_t, size_t(NodeType::kAny) + 1> by_type{};
  bool is_leaf = false;
  bool is_chosen = false;

  uint32_t of(NodeType type) const { return by_type[size_t(type)]; }
  NodeType leaf_type() const {
    for (const NodeType type : {NodeType::kString, NodeType::kNumber, NodeType::kBoolean}) {
      if (10 * of(type) >= 9 * (count - nulls)) return type;
    }
    return NodeType::kAny;
  }
};

NodeType type_of(const JsonValue& value) {
  switch (value.type) {
    case JsonType::kString: return NodeType::kString;
    case JsonType::kNumber: return NodeType::kNumber;
    case JsonType::kContainer: return Document(value.bytes).is_object() ? NodeType::kObject : NodeType::kAny;
    default: return NodeType::kBoolean;
  }
}

class Chooser {
 public:
  void add(std::string_view document) {
    ++documents_;
    add_members(root_, document, 0);
  }

  // A leaf has a place for every row.
  void pass_over() { ++documents_; }

  std::vector<PathNode> choose() {
    find_leaves(root_);
    std::ranges::stable_sort(leaves_, std::greater(), &Candidate::count);
    size_t values = 0;
    for (size_t taken = 0; taken < std::min(leaves_.size(), kMostLeaves); ++taken) {
      values += leaves_[taken]->count;
      leaves_[taken]->is_chosen = taken < kFreeLeaves + kLeavesPerValue * values / documents_;
    }
    list({}, root_);
    return std::move(nodes_);
  }

 private:
  void add_members(Candidate& object, std::string_view bytes, uint32_t depth) {
    if (depth == kMostPathKeys || !read_object(bytes, members_[depth])) return;
    for (const auto& [key, value] : members_[depth]) {
      if (key.size() > UINT8_MAX || (candidates_ >= kMostCandidates && !object.members.contains(key))) continue;
      Candidate& member = object.members[key];
      candidates_ += member.count++ == 0 ? 1 : 0;
      ++(value.type == JsonType::kNull ? member.nulls : member.by_type[size_t(type_of(value))]);
      if (value.type == JsonType::kContainer) add_members(member, value.bytes, depth + 1);
    }
  }

  // An object with no frequent key, such as a map, is a leaf.
  void find_leaves(Candidate& object) {
    for (auto& [key, member] : object.members) {
      if (member.count < kLeastSightings || member.count * kRowsPerFrequentValue < documents_) continue;
      const size_t before = leaves_.size();
      if (2 * member.of(NodeType::kObject) >= member.count - member.nulls) find_leaves(member);
      member.is_leaf = leaves_.size() == before;
      if (member.is_leaf) leaves_.push_back(&member);
    }
  }

  void list(std::string_view key, const Candidate& candidate) {
    const size_t own = nodes_.size();
    nodes_.push_back({{candidate.is_leaf ? candidate.leaf_type() : NodeType::kObject, uint8_t(key.size())}, key});
    for (const auto& [name, member] : candidate.members) list(name, member);
    nodes_[own].end = nodes_.size();
    if (!candidate.is_chosen && nodes_.size() == own + 1) nodes_.pop_back();
  }

  Candidate root_;
  uint32_t documents_ = 0;
  size_t candidates_ = 0;
  std::array<std::vector<Member>, kMostPathKeys> members_;
  std::vector<Candidate*> leaves_;
  std::vector<PathNode> nodes_;
};

}  // namespace

// The sample is scattered, since shapes often repeat with a period, and so that frequent keys are seen early.
std::vector<PathNode> choose_paths(const Column& documents) {
  Chooser chooser;
  const uint32_t wanted = std::clamp(documents.rows() / 8, 64U, 1024U);
  for (uint64_t tried = 0, taken = 0; taken < wanted && tried < documents.rows(); ++tried) {
    const uint32_t row = (tried * kGoldenRatio >> 32) * documents.rows() >> 32;
    if (documents.nulls.contains(row) || documents.opaque.contains(row)) {
      chooser.pass_over();
      continue;
    }
    allow_interruption();
    chooser.add(documents.strings[documents.codes[row]]);
    ++taken;
  }
  return chooser.choose();
}

}  // namespace colonnade::codec
