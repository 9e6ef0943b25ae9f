#include "storage/leaf_rewrite.h"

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
  PGAlignedBlock image;
  Node::build(image.data, PageKind::kDelta, source().header(), std::span(items_).first(item_count_));
  PageChange change(table, conflict_horizon(conflict_xid));
  change.replace_page(leaf_, image);
  change.commit();
}

}  // namespace colonnade::storage
