#include "compact_index/tree.h"

#include "codec/bytes.h"
#include "compact_index/leaf_cursor.h"
#include "pg/injection_point.h"
#include "storage/page_change.h"
#include "storage/page_pin.h"

extern "C" {
#include "access/xloginsert.h"
#include "storage/freespace.h"
#include "storage/indexfsm.h"
}

namespace colonnade::compact_index {
namespace {

using storage::PageChange;
using storage::PageKind;
using storage::TreeNode;

// Stored in the place of an epoch.
constexpr uint32_t kFormatVersion = 2;

// The first item of an inner node needs no key.
alignas(8) constexpr std::array<char, 16> kNoKey{};

Buffer lock_block(Relation index, BlockNumber block, int mode) {
  if (block == P_NEW) report_damage(index, "A link leads nowhere.");
  const Buffer buffer = storage::pin_page(index, block);
  LockBuffer(buffer, mode);
  if (!storage::has_stamp_of(BufferGetPage(buffer), block) || !TreeNode(buffer).is_sound(PageKind::kKeys) ||
      TreeNode(buffer).header().epoch != kFormatVersion)
    report_damage(index, psprintf("Block %u is no node of its tree.", block));
  return buffer;
}

Buffer lock_root(Relation index, int mode) {
  const Buffer root = lock_block(index, kRootBlock, mode);
  if (TreeNode(root).header().level == 0) report_damage(index, "Its root is a leaf.");
  return root;
}

ItemBytes separator_of(ItemBytes downlink) { return downlink.first(downlink.size() - sizeof(BlockNumber)); }
BlockNumber child_of(ItemBytes downlink) { return codec::load<BlockNumber>(downlink.last(sizeof(BlockNumber)).data()); }

// Moves the root's items to its new only child.
void raise_root(Relation index, Buffer root) {
  const Buffer child = allocate_node(index);
  const PGAlignedBlock child_image = *reinterpret_cast<const PGAlignedBlock*>(BufferGetPage(root));
  const ItemBytes downlink = make_downlink(kNoKey, BufferGetBlockNumber(child));
  PGAlignedBlock root_image;
  build_node(root_image, TreeNode(root).header().level + 1, {&downlink, 1});
  pg::injection_point("root raised");
  PageChange change(index);
  change.replace_page(root, root_image);
  change.replace_page(child, child_image);
  change.commit();
  UnlockReleaseBuffer(child);
}

// Returns the space that the parent lacks for it, or 0. Keys mostly ascend, and a cut at the end then leaves full
// nodes.
uint32_t try_split(Relation index, Buffer parent, uint32_t place_in_parent, Buffer node, uint32_t wanted_child) {
  std::array<ItemBytes, TreeNode::kMaxItems> storage;
  const TreeNode old(node);
  const std::span items(storage.data(), old.list(0, old.size(), storage.data()));
  const size_t cut = wanted_child + 1 == items.size() ? wanted_child : items.size() / 2;
  const ItemBytes first_right = std::exchange(items[cut], make_downlink(kNoKey, child_of(items[cut])));
  if (const uint32_t space = TreeNode::space_for(first_right.size()); TreeNode(parent).free_space() < space)
    return space;

  PGAlignedBlock left_image;
  PGAlignedBlock right_image;
  build_node(left_image, old.header().level, items.first(cut));
  build_node(right_image, old.header().level, items.subspan(cut));
  const Buffer right = allocate_node(index);
  const ItemBytes downlink = make_downlink(separator_of(first_right), BufferGetBlockNumber(right));
  pg::injection_point("inner node allocated");
  PageChange change(index);
  change.insert_item(parent, place_in_parent + 1, downlink);
  change.replace_page(node, left_image);
  change.replace_page(right, right_image);
  change.commit();
  UnlockReleaseBuffer(right);
  return 0;
}

bool try_merge_children(const Shape& shape, Buffer parent, uint32_t right_index) {
  const Buffer left = lock_child(shape, parent, right_index - 1, BUFFER_LOCK_EXCLUSIVE);
  const Buffer right = lock_child(shape, parent, right_index, BUFFER_LOCK_EXCLUSIVE);
  const TreeNode first(left);
  const TreeNode second(right);
  const ItemBytes separator = separator_of(TreeNode(parent).bytes(right_index));
  const bool fit =
      second.size() > 0 && first.used_space() + second.used_space() + separator.size() <= TreeNode::kCapacity * 3 / 4;
  if (fit) {
    std::array<ItemBytes, 2 * TreeNode::kMaxItems> items;
    ItemBytes* end = second.list(0, second.size(), first.list(0, first.size(), items.data()));
    items[first.size()] = make_downlink(separator, child_of(second.bytes(0)));
    PGAlignedBlock image;
    build_node(image, first.header().level, {items.data(), end});
    PageChange change(shape.index());
    change.remove_item(parent, right_index);
    change.replace_page(left, image);
    change.set(right, storage::trailer_of(BufferGetPage(right)).kind, PageKind::kUnlinked);
    change.commit();
  }
  UnlockReleaseBuffer(right);
  UnlockReleaseBuffer(left);
  return fit;
}

}  // namespace

void Fence::set(const Shape& shape, ItemBytes item) {
  bytes_.clear();
  bytes_.append(item);
  row_ = shape.read(bytes_, space_).row;
}

uint32_t child_for(const Shape& shape, const TreeNode& node, const Place& place, Side side, Fences& fences) {
  if (node.size() == 0) report_damage(shape.index(), "An inner node is empty.");
  uint32_t next = first_item_from(shape, node, 1, node.size(), place);
  EntrySpace space;
  if (side == Side::kFrom && next < node.size() && shape.compare(shape.read(node.bytes(next), space), place) == 0)
    ++next;
  if (next > 1) fences.low.set(shape, node.bytes(next - 1));
  if (next < node.size()) fences.high.set(shape, node.bytes(next));
  return next - 1;
}

Buffer lock_child(const Shape& shape, Buffer parent, uint32_t index, int mode) {
  const BlockNumber block = child_of(TreeNode(parent).bytes(index));
  if (block == BufferGetBlockNumber(parent) || block == kRootBlock)
    report_damage(shape.index(), "A link leads upwards.");
  const Buffer child = lock_block(shape.index(), block, mode);
  if (TreeNode(child).header().level + 1 != TreeNode(parent).header().level)
    report_damage(shape.index(), "A node is on the wrong level.");
  return child;
}

// The root only ever rises.
Buffer lock_node(const Shape& shape, const Place& place, Side side, uint32_t level, int mode, Fences& fences) {
  fences.low.clear();
  fences.high.clear();
  Buffer node = lock_root(shape.index(), BUFFER_LOCK_SHARE);
  if (TreeNode(node).header().level == level && mode != BUFFER_LOCK_SHARE) {
    UnlockReleaseBuffer(node);
    node = lock_root(shape.index(), mode);
  }
  while (TreeNode(node).header().level > level) {
    const uint32_t index = child_for(shape, TreeNode(node), place, side, fences);
    const int child_mode = TreeNode(node).header().level == level + 1 ? mode : BUFFER_LOCK_SHARE;
    UnlockReleaseBuffer(std::exchange(node, lock_child(shape, node, index, child_mode)));
  }
  return node;
}

uint32_t root_level(const Shape& shape) {
  const Buffer root = lock_root(shape.index(), BUFFER_LOCK_SHARE);
  const uint32_t level = TreeNode(root).header().level;
  UnlockReleaseBuffer(root);
  return level;
}

ItemBytes make_downlink(ItemBytes separator, BlockNumber child) {
  auto* item = static_cast<char*>(palloc(separator.size() + sizeof child));
  codec::store(std::ranges::copy(separator, item).out, child);
  return {item, separator.size() + sizeof child};
}

void make_room(const Shape& shape, const Place& place, uint32_t level, uint32_t space) {
  check_stack_depth();
  if (root_level(shape) == level) {
    const Buffer root = lock_root(shape.index(), BUFFER_LOCK_EXCLUSIVE);
    if (TreeNode(root).header().level == level) raise_root(shape.index(), root);
    UnlockReleaseBuffer(root);
  }
  Fences fences;
  const Buffer parent = lock_node(shape, place, Side::kFrom, level + 1, BUFFER_LOCK_EXCLUSIVE, fences);
  const uint32_t index = child_for(shape, TreeNode(parent), place, Side::kFrom, fences);
  const Buffer node = lock_child(shape, parent, index, BUFFER_LOCK_EXCLUSIVE);
  const bool is_needed = TreeNode(node).free_space() < space && TreeNode(node).size() > 1;
  const uint32_t lacking = is_needed ? try_split(shape.index(), parent, index, node,
                                                 child_for(shape, TreeNode(node), place, Side::kFrom, fences))
                                     : 0;
  UnlockReleaseBuffer(node);
  UnlockReleaseBuffer(parent);
  if (lacking > 0) make_room(shape, place, level + 1, lacking);
}

bool try_merge_node(const Shape& shape, const Place& place, uint32_t level) {
  if (root_level(shape) <= level) return false;
  Fences fences;
  const Buffer parent = lock_node(shape, place, Side::kFrom, level + 1, BUFFER_LOCK_EXCLUSIVE, fences);
  const uint32_t index = child_for(shape, TreeNode(parent), place, Side::kFrom, fences);
  const bool has_merged = index > 0 && try_merge_children(shape, parent, index);
  UnlockReleaseBuffer(parent);
  return index > 0 ? has_merged : try_merge_node(shape, place, level + 1) && try_merge_node(shape, place, level);
}

void build_node(PGAlignedBlock& image, uint32_t level, std::span<const ItemBytes> items) {
  TreeNode::build(image.data, PageKind::kKeys, {.epoch = kFormatVersion, .level = level}, items);
}

// The free space map is only a hint, and may name a page that this backend has locked.
Buffer allocate_node(Relation index) {
  for (BlockNumber block = 0; BlockNumberIsValid(block = GetFreeIndexPage(index));) {
    if (block >= RelationGetNumberOfBlocks(index)) continue;
    const Buffer buffer = ReadBuffer(index, block);
    const bool is_locked = is_free_page(BufferGetPage(buffer)) && ConditionalLockBuffer(buffer);
    if (is_locked && is_free_page(BufferGetPage(buffer))) return buffer;
    is_locked ? UnlockReleaseBuffer(buffer) : ReleaseBuffer(buffer);
  }
  return ExtendBufferedRel({.rel = index}, MAIN_FORKNUM, nullptr, EB_LOCK_FIRST);
}

void give_back_node(Relation index, BlockNumber block) {
  RecordFreeIndexPage(index, block);
  FreeSpaceMapVacuumRange(index, block, block + 1);
}

void create_empty_tree(Relation index, ForkNumber fork) {
  const ItemBytes downlink = make_downlink(kNoKey, kRootBlock + 1);
  for (const BlockNumber block : {kRootBlock, kRootBlock + 1}) {
    PGAlignedBlock image;
    build_node(image, block == kRootBlock ? 1 : 0, {&downlink, block == kRootBlock ? 1U : 0U});
    storage::stamp_block(image.data, block);
    const Buffer buffer = ExtendBufferedRel({.rel = index}, fork, nullptr, EB_LOCK_FIRST);
    if (BufferGetBlockNumber(buffer) != block) elog(ERROR, "a new index is not empty");
    START_CRIT_SECTION();
    memcpy(BufferGetPage(buffer), image.data, BLCKSZ);
    MarkBufferDirty(buffer);
    if (fork == INIT_FORKNUM || RelationNeedsWAL(index)) log_newpage_buffer(buffer, true);
    END_CRIT_SECTION();
    UnlockReleaseBuffer(buffer);
  }
}

}  // namespace colonnade::compact_index
