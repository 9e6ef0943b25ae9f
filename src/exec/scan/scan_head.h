// Copies of the first rows of a scan that runs again and again.
//
// A correlated subquery often finds what it wants within a few rows, and starting the source anew would take far
// longer. After a short run, the next one is recorded. As long as the source is never read past the copies, each later
// run goes through these first, in growing slices, and then on from where the source stands.
#pragma once

#include "vector/row_store.h"
#include "vector/scan_source.h"

namespace colonnade::exec {

class ScanHead {
 public:
  // `rows` is empty, and says which columns to keep.
  explicit ScanHead(RowStore rows) : rows_(std::move(rows)) {}
  ScanHead(const ScanHead&) = delete;
  ScanHead& operator=(const ScanHead&) = delete;
  ~ScanHead() { charge(0); }

  // For each batch that the source gives.
  void note(const ScannedBatch& scanned);
  // The source must skip nothing while it is.
  bool is_recording() const { return charged_ > 0; }
  bool is_passed() const;
  void note_skipped(uint32_t rows) { rows_read_ += rows; }
  // At a rescan. False if the source must start again.
  bool rewind();
  // Null after the last copy.
  Batch* next();

 private:
  void charge(size_t bytes);

  RowStore rows_;
  uint64_t rows_read_ = 0;  // Since the source started.
  size_t charged_ = 0;
  bool has_long_rows_ = false;
  uint32_t next_row_ = 0;
  RowStore::Selected slice_;
  Arena arena_;
};

}  // namespace colonnade::exec
