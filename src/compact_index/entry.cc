#include "compact_index/entry.h"

#include <algorithm>

#include "pg/version/differences.h"
#include "vector/datum_parts.h"

extern "C" {
#include "access/genam.h"
#include "access/nbtree.h"
#include "utils/fmgroids.h"
}

namespace colonnade::compact_index {
namespace {

int integer_bytes_of(Oid comparison) {
  switch (comparison) {
    case F_BTINT2CMP:
    case F_BTINT42CMP:
    case F_BTINT82CMP: return sizeof(int16_t);
    case F_BTINT4CMP:
    case F_BTINT24CMP:
    case F_BTINT84CMP:
    case F_DATE_CMP: return sizeof(int32_t);
    case F_BTINT8CMP:
    case F_BTINT28CMP:
    case F_BTINT48CMP:
    case F_TIMESTAMP_CMP:
    case F_TIMESTAMPTZ_CMP:
    case F_TIME_CMP: return sizeof(int64_t);
    default: return 0;
  }
}

// Of a value that starts at `bytes`, or 0 if it does not end within them.
size_t length_within(ItemBytes bytes, int16 type_length) {
  if (type_length > 0) return size_t(type_length) <= bytes.size() ? type_length : 0;
  if (bytes.empty() || VARATT_IS_1B_E(bytes.data())) return 0;
  const size_t least = VARATT_IS_1B(bytes.data()) ? 1 : VARATT_IS_4B_C(bytes.data()) ? VARHDRSZ_COMPRESSED : VARHDRSZ;
  if (bytes.size() < least) return 0;
  const size_t length = VARSIZE_ANY(bytes.data());
  return least <= length && length <= bytes.size() ? length : 0;
}

}  // namespace

void report_damage(Relation index, const char* problem) {
  ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED), errmsg("index \"%s\" is damaged", RelationGetRelationName(index)),
          errdetail_internal("%s", problem), errhint("REINDEX builds it anew."));
}

ValueOrder ValueOrder::with(FmgrInfo* other) const {
  return {other, collation, integer_bytes_of(other->fn_oid), sign, nulls_first};
}

int ValueOrder::call(Datum stored, Datum other) const {
  const int32 order = DatumGetInt32(FunctionCall2Coll(function, collation, stored, other));
  return sign * (int(order > 0) - int(order < 0));
}

Shape::Shape(Relation index) : index_(index), key_count_(IndexRelationGetNumberOfKeyAttributes(index)) {
  for (int key = 0; key < key_count_; ++key) {
    const int16 options = index->rd_indoption[key];
    const ValueOrder order{nullptr, index->rd_indcollation[key], 0, (options & INDOPTION_DESC) != 0 ? -1 : 1,
                           (options & INDOPTION_NULLS_FIRST) != 0};
    orders_[key] = order.with(index_getprocinfo(index, AttrNumber(key + 1), BTORDER_PROC));
  }
}

int Shape::compare_keys(const Entry& a, const Entry& b) const {
  for (int key = 0; key < key_count_; ++key) {
    if (const int order = orders_[key].compare(a[key], b[key]); order != 0) return order;
  }
  return 0;
}

int Shape::compare(const Entry& entry, const Place& place) const {
  for (int key = 0; key < place.count; ++key) {
    if (const int order = place.keys[key].order->compare(entry[key], place.keys[key].value); order != 0) return order;
  }
  if (place.count < key_count_) return place.row == storage::kFirstRow ? 1 : -1;
  return int(entry.row > place.row) - int(entry.row < place.row);
}

Place Shape::place_of(const Entry& entry) const {
  Place place;
  place.count = key_count_;
  place.row = entry.row;
  for (int key = 0; key < key_count_; ++key) place.keys[key] = {entry[key], &orders_[key]};
  return place;
}

bool Shape::must_be_unique(const Entry& entry) const {
  for (int key = 0; key < key_count_ && !index_->rd_index->indnullsnotdistinct; ++key) {
    if (entry[key].isnull) return false;
  }
  return index_->rd_index->indisunique;
}

IndexTuple Shape::form_first(const Entry& entry, int count, RowNumber row) const {
  EntrySpace space;
  for (int index = 0; index < columns(); ++index) {
    space.values[index] = entry[index].value;
    space.nulls[index] = index >= count || entry[index].isnull;
  }
  IndexTuple tuple = index_form_tuple(RelationGetDescr(index_), space.values.data(), space.nulls.data());
  tuple->t_tid = storage::make_tid(row);
  return tuple;
}

Entry Shape::read(ItemBytes item, EntrySpace& space) const {
  const auto* tuple = reinterpret_cast<const IndexTupleData*>(item.data());
  size_t offset = IndexInfoFindDataOffset(tuple->t_info);
  const size_t size = bytes_of_tuple(tuple).size();
  if (size < offset || size > item.size()) report_damage(index_, "An entry has a wrong length.");
  const auto* present = reinterpret_cast<const bits8*>(tuple + 1);
  for (int index = 0; index < columns(); ++index) {
    space.values[index] = 0;
    space.nulls[index] = (tuple->t_info & INDEX_NULL_MASK) != 0 && att_isnull(index, present);
    if (space.nulls[index]) continue;
    const CompactAttribute& type = column(index);
    // A short header is never 0, and needs no alignment.
    if (type.attlen != -1 || offset >= size || item[offset] == 0) offset = TYPEALIGN(pg::alignment_of(type), offset);
    const size_t length = offset < size ? length_within(item.subspan(offset, size - offset), type.attlen) : 0;
    if (length == 0) report_damage(index_, "A value reaches past its entry.");
    const Datum value = fetch_att(&item[offset], type.attbyval, type.attlen);
    space.values[index] = type.attbyval ? word_of(value, type.attlen) : value;
    offset += length;
  }
  return {space.values.data(), space.nulls.data(), storage::row_of(tuple->t_tid)};
}

}  // namespace colonnade::compact_index
