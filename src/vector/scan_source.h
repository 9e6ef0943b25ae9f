// What a scan needs of the place that its rows come from. Ordinary C++.
#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "codec/column_reader.h"
#include "codec/document/format.h"
#include "pg/server.h"
#include "vector/batch.h"
#include "vector/row_selection.h"

extern "C" {
#include "executor/tuptable.h"
}

namespace colonnade {

// The values that documents have at a path, as further columns of their batch.
struct Leaf {
  codec::NodeType type;
  bool has_integers;  // The numbers are words, and not numerics.
  int values;
  codec::LeafState greatest_state;
  int states;  // Only if that is not kAbsent.
};

// A column with a large dictionary, for those who can do without holding all of that at once. Its entries come in
// pieces of kBatchRows, and may include values that no visible row has.
struct CodedColumn {
  Vector codes;                  // They can't be decoded.
  codec::ColumnReader* segment;  // For its dictionary's pieces.
};

// A batch that can answer questions about a column without decoding it. The answers cover all of its rows, also those
// that the scan may not see.
class EncodedBatch : public Batch {
 public:
  // The same for batches that share dictionaries and bloom filters, and for no others in this process.
  virtual uint64_t group() const = 0;
  virtual bool has_opaque(int column) = 0;
  // Until the next batch, coded() and search() give nothing.
  virtual void conceal_entries() = 0;
  void set_heavy() { start(size(), arena(), true); }

  // With bounds that are words as a Vector has them. Null if nothing is known: the questions below are then not asked.
  virtual const codec::VectorInfo* statistics(int column) = 0;
  // The least and greatest codec::byte_prefix().
  virtual std::optional<std::pair<uint64_t, uint64_t>> byte_bounds(int column) = 0;
  // False only if no row of the group has the value.
  virtual bool may_contain(int column, int64_t word) = 0;
  virtual bool may_contain(int column, std::string_view bytes) = 0;
  // For a column of codes. Empty if the dictionary lacks the value.
  virtual std::optional<int64_t> code_of(int column, std::string_view bytes) = 0;
  // The rows that are not NULL and whose word or code is in the range.
  virtual void select_between(int column, Bounds range, codec::RowMask& out) = 0;
  virtual void select_nulls(int column, codec::RowMask& out) = 0;

  virtual std::optional<CodedColumn> coded(int /*column*/, Rows /*rows*/, Arena& /*arena*/) { return std::nullopt; }
  // As ColumnReader::search().
  virtual bool search(int /*column*/, codec::fsst::Search& /*search*/, codec::RowMask& /*out*/) { return false; }

  // As Vector::nulls, for a column that has statistics.
  const uint8_t* null_flags(int column, Rows rows, Arena& arena) {
    if (statistics(column)->null_count == 0) return nullptr;
    codec::RowMask mask;
    select_nulls(column, mask);
    const uint8_t* flags = flags_of(mask, size(), arena);
    return rows.is_all() ? flags : pick(flags, rows.positions, rows.size, arena);
  }

  virtual bool has_split_documents(int /*column*/) { return false; }
  // Empty unless the column's documents are split, and the path is one of their leaves.
  virtual std::optional<Leaf> leaf(int /*column*/, const codec::Path& /*path*/) { return std::nullopt; }
  // Documents that are the column's at these paths, and may lack anything else.
  virtual Vector pruned(int index, std::span<const codec::Path> /*paths*/, Rows rows, Arena& arena) {
    return column(index, rows, arena);
  }

 protected:
  ~EncodedBatch() = default;
};

struct ScannedBatch {
  Batch* batch = nullptr;
  // The same batch, or null if it holds plain copies of rows. Those are all visible, and within kExpansionBudget.
  EncodedBatch* encoded = nullptr;
  uint32_t visible_count = 0;  // At least 1.
  codec::RowMask visible;      // Only if it is encoded.
};

// Some integers, to be looked up in the first column of a B-tree.
struct KeyLookup {
  // In nanoseconds: for a key, for a row that lies far from the last, and for one that doesn't.
  static constexpr double kKeyTime = 1500;
  static constexpr double kVectorTime = 1500;
  static constexpr double kRowTime = 50;

  Oid index;
  Vector keys;
  double most_time;
};

class ScanSource {
 public:
  virtual ~ScanSource() = default;

  // Whether none of the rows of so many vectors need be read. Their batch can't be read, and is asked only for bounds,
  // and for what holds in its whole group. Its counts say only whether none, some or all of the rows are NULL.
  // With 0 rows their number is unknown, or the question is only a look ahead, and so nothing is made of them.
  using StretchTest = std::function<bool(EncodedBatch& stretch, uint32_t vectors, uint32_t rows)>;
  // Null at the end. A batch lasts until the next call. The test may be empty.
  virtual const ScannedBatch* next(const StretchTest& rules_out) = 0;
  // Gives up pins and memory, after which next() starts from the beginning. Not needed after an error.
  virtual void end() = 0;
  // A test whose answers hold for every run of the scan.
  virtual void set_lasting_test(const StretchTest& /*rules_out*/) {}
  // Two wishes, before the first batch. Otherwise the rows come close to the order in which they were stored.
  virtual void allow_any_order() {}
  virtual void prefer_newest() {}
  // At most once in a run: leaves out most rows that have none of the keys, until end(). Returns how many are
  // left, or nothing if that would take too long.
  virtual std::optional<size_t> restrict_to(const KeyLookup& /*lookup*/) { return std::nullopt; }

  // The scan is going through copies of rows that an earlier run read.
  virtual void note_reuse() {}
  // Gives the slot the system columns of a row of the last batch.
  virtual void identify(uint32_t row, TupleTableSlot* slot) = 0;
  // Whether the statistics of the last batch's group may cover rows that have been deleted.
  virtual bool may_describe_deleted_rows() { return false; }

  // The processes of a parallel scan take splits of the rows through this much shared memory.
  virtual size_t splits_size() { return 0; }
  // Null goes back to a scan of all rows.
  virtual void attach_splits(void* /*memory*/) {}
  // By the leader, before the workers start.
  virtual void reset_splits() {}
};

}  // namespace colonnade
