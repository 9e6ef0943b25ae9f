// colonnade.estimate(): encodes stretches of a heap table as a load would, and scales their sizes up. It also
// takes an index.
#include <algorithm>
#include <cmath>
#include <vector>

#include "access/load_memory.h"
#include "admin/index_estimate.h"
#include "admin/result_rows.h"
#include "admin/segment_summary.h"
#include "admin/targets.h"
#include "pg/boundary.h"

extern "C" {
#include "access/detoast.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/index.h"
#include "catalog/pg_inherits.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace colonnade::admin {
namespace {

// Each stretch is as long as a row group, since a dictionary's worth depends on that.
constexpr BlockNumber kStretches = 3;

struct ColumnSize {
  std::string name;
  double heap_bytes = 0;
  double bytes = 0;
  std::set<std::string> encodings;
};

class MemorySource final : public codec::ByteSource {
 public:
  explicit MemorySource(std::vector<uint8_t>& bytes) : bytes_(&bytes) { bytes.resize(bytes.size() + kSlack); }
  const uint8_t* view(uint32_t offset, uint32_t /*length*/) override { return bytes_->data() + offset; }

 private:
  std::vector<uint8_t>* bytes_;
};

// One table's sample. Ordinary C++.
class Sample {
 public:
  explicit Sample(Relation table)
      : table_(table), builder_(RelationGetDescr(table), options_), sizes_(RelationGetNumberOfAttributes(table)) {}

  void take();
  // Adds to the sizes of the columns with the same names.
  void add_to(std::vector<ColumnSize>& totals) const;

 private:
  BlockNumber read_stretch(BlockNumber first, BlockNumber end);
  void add_row(TupleTableSlot* slot);
  bool is_full() const;
  void encode();

  Relation table_;
  pg::TableOptions options_;
  storage::GroupBuilder builder_;
  std::vector<ColumnSize> sizes_;
  double scale_ = 0;
};

void Sample::add_row(TupleTableSlot* slot) {
  slot_getallattrs(slot);
  for (int index = 0; index < slot->tts_nvalid; ++index) {
    if (slot->tts_isnull[index]) continue;
    const Datum value = slot->tts_values[index];
    const int length = TupleDescCompactAttr(slot->tts_tupleDescriptor, index)->attlen;
    const auto stored = double(length == -1 ? toast_datum_size(value) : length);
    sizes_[index].heap_bytes += stored;
    if (length == -1 && VARATT_IS_EXTERNAL(DatumGetPointer(value))) sizes_[index].bytes += stored;
  }
  builder_.append(storage::kFirstRow + builder_.rows(), 0, FrozenTransactionId, slot->tts_values, slot->tts_isnull);
}

bool Sample::is_full() const {
  return builder_.rows() >= options_.stripe_row_limit || access::takes_all_memory(builder_);
}

// Whole blocks from `first`, until they fill a group. Returns how many. Server-style.
BlockNumber Sample::read_stretch(BlockNumber first, BlockNumber end) {
  ItemPointerData low;
  ItemPointerData high;
  ItemPointerSet(&low, first, FirstOffsetNumber);
  ItemPointerSet(&high, end - 1, MaxOffsetNumber);
  TupleTableSlot* slot = table_slot_create(table_, nullptr);
  TableScanDesc scan = table_beginscan_tidrange(table_, GetActiveSnapshot(), &low, &high);
  for (BlockNumber block = first; table_scan_getnextslot_tidrange(scan, ForwardScanDirection, slot);) {
    if (std::exchange(block, ItemPointerGetBlockNumber(&slot->tts_tid)) != block && is_full()) {
      end = block;
      break;
    }
    add_row(slot);
  }
  table_endscan(scan);
  ExecDropSingleTupleTableSlot(slot);
  return end - first;
}

void Sample::encode() {
  std::vector<uint8_t> bytes;
  for (size_t index = 0; builder_.rows() > 0 && index < sizes_.size(); ++index) {
    check_interrupts();
    bytes.clear();
    builder_.column(int(index)).encode(bytes);
    const size_t length = bytes.size();
    MemorySource source(bytes);
    codec::ColumnReader reader;
    reader.open(source, 0, length);
    sizes_[index].bytes += double(length);
    add_encodings(reader, sizes_[index].encodings);
  }
  builder_.clear();
}

void Sample::take() {
  const BlockNumber blocks = pg_call([&] { return RelationGetNumberOfBlocks(table_); });
  BlockNumber read = 0;
  for (BlockNumber stretch = 0, next = 0; stretch < kStretches && next < blocks; ++stretch) {
    const BlockNumber first = std::max(next, BlockNumber(uint64_t{blocks} * stretch / kStretches));
    next = first + pg_call([&] { return read_stretch(first, blocks); });
    read += next - first;
    encode();
  }
  scale_ = read > 0 ? double(blocks) / read : 0;
}

void Sample::add_to(std::vector<ColumnSize>& totals) const {
  for (size_t index = 0; index < sizes_.size(); ++index) {
    Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table_), int(index));
    if (attribute->attisdropped) continue;
    const std::string name = NameStr(attribute->attname);
    auto total = std::ranges::find(totals, name, &ColumnSize::name);
    if (total == totals.end()) total = totals.insert(total, {name});
    total->heap_bytes += scale_ * sizes_[index].heap_bytes;
    total->bytes += scale_ * sizes_[index].bytes;
    total->encodings.insert(sizes_[index].encodings.begin(), sizes_[index].encodings.end());
  }
}

bool is_heap(Relation table) { return table->rd_tableam == GetHeapamTableAmRoutine(); }

bool is_owner(Oid table) { return object_ownercheck(RelationRelationId, table, GetUserId()); }

// Sizes and encodings tell of the values, so anyone but the owner needs the right to read them.
List* lock_heap_parts(Oid table) {
  require_maintainer(table);
  Relation top = relation_open(table, AccessShareLock);
  if (!is_heap(top) && top->rd_rel->relkind != RELKIND_PARTITIONED_TABLE) {
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE), errmsg("\"%s\" is not a heap table", get_rel_name(table)));
  }
  relation_close(top, NoLock);
  if (!is_owner(table) && !ReadRights(table).any_column()) {
    aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(table));
  }
  return lock_parts(table, AccessShareLock, is_heap);
}

// One that can't be compact keeps its size.
void add_index(Oid id, ResultRows& result) {
  const Oid table = IndexGetRelation(id, false);
  require_maintainer(table);
  if (!is_owner(table) && !ReadRights(table).whole_table())
    aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(table));
  const List* readable = lock_parts(table, AccessShareLock, [](Relation) { return true; });
  double old_bytes = 0;
  double bytes = 0;
  foreach_oid(part, find_all_inheritors(id, AccessShareLock, nullptr)) {
    Relation index = relation_open(part, AccessShareLock);
    if (index->rd_rel->relkind == RELKIND_INDEX && list_member_oid(readable, index->rd_index->indrelid)) {
      const double size = double(RelationGetNumberOfBlocks(index)) * BLCKSZ;
      old_bytes += size;
      bytes += can_estimate(index) ? estimate_compact_bytes(index) : size;
    }
    relation_close(index, NoLock);
  }
  result.add({text_or_null(get_rel_name(id)), bigint(std::llround(old_bytes)), bigint(std::llround(bytes)), {0, true}});
}

Datum estimate(FunctionCallInfo fcinfo) {
  ResultRows result = pg_call([&] { return ResultRows(fcinfo); });
  if (const char kind = pg_call([&] { return get_rel_relkind(PG_GETARG_OID(0)); });
      kind == RELKIND_INDEX || kind == RELKIND_PARTITIONED_INDEX) {
    pg_call([&] { add_index(PG_GETARG_OID(0), result); });
    PG_RETURN_VOID();
  }
  std::vector<ColumnSize> totals;
  const List* parts = pg_call([&] { return lock_heap_parts(PG_GETARG_OID(0)); });
  foreach_oid(part, parts) {
    Relation table = pg_call([&] { return table_open(part, NoLock); });
    Sample sample(table);
    sample.take();
    sample.add_to(totals);
    pg_call([&] { table_close(table, NoLock); });
  }
  for (const ColumnSize& column : totals) {
    const Datum encodings = encodings_datum(column.encodings);
    pg_call([&] {
      if (!is_owner(PG_GETARG_OID(0)) && !ReadRights(PG_GETARG_OID(0)).column(column.name.c_str())) return;
      result.add({text_or_null(column.name.c_str()),
                  bigint(std::llround(column.heap_bytes)),
                  bigint(std::llround(column.bytes)),
                  {encodings, false}});
    });
  }
  PG_RETURN_VOID();
}

}  // namespace
}  // namespace colonnade::admin

COLONNADE_SQL_FUNCTION(colonnade_estimate, colonnade::admin::estimate)
