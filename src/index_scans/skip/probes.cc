#include <algorithm>

#include "index_scans/skip/probes.h"
#include "pg/memory.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace colonnade::index_scans {
namespace {

ScanKeyData comparison_key(Relation index, AttrNumber column, StrategyNumber strategy) {
  const Oid type = index->rd_opcintype[column - 1];
  const Oid comparison = get_opfamily_member(index->rd_opfamily[column - 1], type, type, int16(strategy));
  if (!OidIsValid(comparison)) elog(ERROR, "index \"%s\" lacks operator %d", RelationGetRelationName(index), strategy);
  ScanKeyData key;
  ScanKeyEntryInitialize(&key, 0, column, strategy, type, index->rd_indcollation[column - 1], get_opcode(comparison),
                         0);
  return key;
}

ScanKeyData null_test_key(AttrNumber column, int search_flag) {
  ScanKeyData key;
  ScanKeyEntryInitialize(&key, SK_ISNULL | search_flag, column, InvalidStrategy, InvalidOid, InvalidOid, InvalidOid, 0);
  return key;
}

}  // namespace

Probes::Probes(Relation index, const List* columns, ScanDirection direction)
    : index_(index), columns_(pg::make_zeroed<Column>(list_length(columns)), list_length(columns)) {
  const bool is_forward = ScanDirectionIsForward(direction);
  for (int level = 0; level < key_count(); ++level) {
    const auto number = AttrNumber(list_nth_int(columns, level));
    const int options = index->rd_indoption[number - 1];
    const bool ascends = ((options & INDOPTION_DESC) == 0) == is_forward;
    columns_[level] = {
        .equal = comparison_key(index, number, BTEqualStrategyNumber),
        .beyond = comparison_key(index, number, ascends ? BTGreaterStrategyNumber : BTLessStrategyNumber),
        .nulls_come_first = ((options & INDOPTION_NULLS_FIRST) != 0) == is_forward};
  }
}

void Probes::first() {
  level_ = 0;
  test_ = columns_[0].nulls_come_first ? Test::kIsNull : Test::kIsNotNull;
}

void Probes::remember(IndexTuple entry) {
  if (last_entry_ != entry_in_keys_) pfree(last_entry_);
  last_entry_ = static_cast<IndexTuple>(MemoryContextAlloc(context_, IndexTupleSize(entry)));
  memcpy(last_entry_, entry, IndexTupleSize(entry));
  for (Column& column : columns_) {
    column.value = index_getattr(last_entry_, column.equal.sk_attno, RelationGetDescr(index_), &column.is_null);
  }
}

bool Probes::go_past_group() { return go_past_value_at(key_count() - 1); }

bool Probes::go_past_value_at(int level) {
  while (level >= 0 && columns_[level].is_null && !columns_[level].nulls_come_first) --level;
  if (level < 0) return false;
  level_ = level;
  test_ = columns_[level].is_null ? Test::kIsNotNull : Test::kBeyond;
  return true;
}

bool Probes::next() {
  const bool tested_nulls = test_ == Test::kIsNull;
  if (tested_nulls != columns_[level_].nulls_come_first) return go_past_value_at(level_ - 1);
  test_ = tested_nulls ? Test::kIsNotNull : Test::kIsNull;
  return true;
}

ScanKeyData Probes::key_at(int level) const {
  const Column& column = columns_[level];
  const bool is_tested = level == level_;
  if (is_tested ? test_ == Test::kIsNull : column.is_null) return null_test_key(column.equal.sk_attno, SK_SEARCHNULL);
  if (is_tested && test_ == Test::kIsNotNull) return null_test_key(column.equal.sk_attno, SK_SEARCHNOTNULL);
  ScanKeyData key = is_tested ? column.beyond : column.equal;
  key.sk_argument = column.value;
  return key;
}

// A scan's number of keys is fixed, so the last one is repeated for the columns that the probe leaves free.
void Probes::write_keys(std::span<const ScanKeyData> query_keys, ScanKeyData* out) {
  if (entry_in_keys_ != nullptr && entry_in_keys_ != last_entry_) pfree(entry_in_keys_);
  entry_in_keys_ = last_entry_;

  auto pending = query_keys.begin();
  for (int level = 0; level < key_count(); ++level) {
    const ScanKeyData key = key_at(std::min(level, level_));
    while (pending != query_keys.end() && pending->sk_attno < key.sk_attno) *out++ = *pending++;
    *out++ = key;
  }
  std::copy(pending, query_keys.end(), out);
}

bool Probes::is_in_group(IndexTuple entry) const {
  return std::ranges::all_of(columns_, [&](Column& column) {
    ScanKeyData& equal = column.equal;
    bool is_null = false;
    const Datum value = index_getattr(entry, equal.sk_attno, RelationGetDescr(index_), &is_null);
    if (is_null || column.is_null) return is_null == column.is_null;
    return DatumGetBool(FunctionCall2Coll(&equal.sk_func, equal.sk_collation, value, column.value));
  });
}

}  // namespace colonnade::index_scans
