// Atomic, logged changes to a few pages. The same steps change the page now and in replay.
//
// The record's main data is empty, or a FullTransactionId: standby snapshots up to it must end first. Each block is
// an image, or a list of steps: [Step][Step::length bytes]. One step can stand for a long list, or for the whole page,
// as record_packing.h compresses them.
#pragma once

#include <array>
#include <cstdint>

#include "storage/tree_node.h"

extern "C" {
#include "access/transam.h"
#include "access/xlogreader.h"
}

namespace colonnade::storage {

// A critical section, from construction to commit(): everything that can fail comes before. The caller holds exclusive
// locks on the pages, and first touches them in the order of locking, which replay repeats.
class PageChange {
 public:
  explicit PageChange(Relation table, FullTransactionId conflict_horizon = InvalidFullTransactionId);

  // `target` points into the buffer's page.
  void write(Buffer buffer, const void* target, const void* data, size_t length);
  template <class T>
  void set(Buffer buffer, const T& target, const T& value) {
    write(buffer, &target, &value, sizeof(T));
  }
  void insert_item(Buffer buffer, uint32_t index, ItemBytes item);
  void remove_item(Buffer buffer, uint32_t index);
  void replace_page(Buffer buffer, const PGAlignedBlock& image);

  // Whether the record can take another item for this page, with the steps that make a gap for it.
  bool has_room(Buffer buffer, size_t item_bytes) { return pages_[touch(buffer)].step_bytes + item_bytes <= BLCKSZ; }

  void commit();

  static constexpr size_t kMaxPages = 4;
  static constexpr size_t kStepBytes = 6;  // Besides its data.

 private:
  struct Touched {
    Buffer buffer;
    uint32_t step_bytes;
    bool replaced;
  };

  size_t touch(Buffer buffer);
  void register_page(uint8 id) const;
  void take_step(Buffer buffer, uint8_t action, uint32_t place, ItemBytes data);

  bool logged_;
  FullTransactionId conflict_horizon_;
  size_t page_count_ = 0;
  std::array<Touched, kMaxPages> pages_;
};

// `xid`, which is recent or invalid, as a conflict horizon.
FullTransactionId conflict_horizon(TransactionId xid);

void replay_page_change(XLogReaderState* record);

}  // namespace colonnade::storage
