#include "storage/leaf_rewrite.h"
#include "storage/leaf_difference.h"

#include "storage/page_change.h"

namespace colonnade::storage {

LeafRewrite::LeafRewrite(Buffer leaf) : leaf_(leaf) { memcpy(source_.data, BufferGetPage(leaf), BLCKSZ); }

void LeafRewrite::keep(const DeltaItem& item) {
  items_.at(item_count_++) = item.bytes();
  ends_with_set_ = false;
}

void LeafRewrite::add(const SetItem& set) {
  if (ends_with_set_ && sets_[set_count_ - 1].absorb(set)) return;
  sets_.at(set_count_) = set;
  items_.at(item_count_++) = sets_[set_count_++].bytes();
  ends_with_set_ = true;
}

void LeafRewrite::commit(Relation table, TransactionId conflict_xid) {
  const auto items = std::span(items_).first(item_count_);
  const uint32_t space = TreeNode::space_for_all(items);
  const LeafDifference difference(leaf_, items);
  // Steps are slower to take than an image is to copy, so they must save a good deal.
  const bool by_steps = difference.wal_bytes() < space / 2;
  PGAlignedBlock image;
  if (!by_steps) TreeNode::build(image.data, PageKind::kDelta, source().header(), items);

  PageChange change(table, conflict_horizon(conflict_xid));
  if (by_steps) {
    change.set(leaf_, TreeNode(leaf_).header().epoch, source().header().epoch);
    difference.apply(change);
  } else {
    change.replace_page(leaf_, image);
  }
  change.commit();
}

}  // namespace colonnade::storage
