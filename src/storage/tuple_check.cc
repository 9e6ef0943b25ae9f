#include <algorithm>

#include "pg/version/differences.h"
#include "storage/tree_node.h"
#include "storage/tuple_check.h"

extern "C" {
#include "access/htup_details.h"
#include "varatt.h"
}

namespace colonnade::storage {
namespace {

// The length of a varlena that must lie within `room` bytes, or more than that if it doesn't.
size_t varlena_length(const char* value, size_t room) {
  constexpr size_t kTooLong = SIZE_MAX / 2;
  if (VARATT_IS_EXTERNAL(value))
    return room >= VARHDRSZ_EXTERNAL && VARATT_IS_EXTERNAL_ONDISK(value) ? VARSIZE_EXTERNAL(value) : kTooLong;
  if (VARATT_IS_SHORT(value)) return VARSIZE_SHORT(value);
  const size_t header = VARATT_IS_COMPRESSED(value) ? VARHDRSZ_COMPRESSED : VARHDRSZ;
  return room >= header && VARSIZE(value) >= header ? VARSIZE(value) : kTooLong;
}

}  // namespace

void check_tuple(TupleDesc columns, const HeapTupleData& tuple) {
  const HeapTupleHeaderData* header = tuple.t_data;
  const int stored = HeapTupleHeaderGetNatts(header);
  const bool has_nulls = (header->t_infomask & HEAP_HASNULL) != 0;
  if (header->t_hoff != MAXALIGN(SizeofHeapTupleHeader + (has_nulls ? BITMAPLEN(stored) : 0)))
    TreeNode::report_bad_item();

  const char* start = reinterpret_cast<const char*>(header);
  size_t offset = header->t_hoff;
  for (int index = 0; index < std::min(stored, columns->natts); ++index) {
    if (has_nulls && att_isnull(index, header->t_bits)) continue;
    const CompactAttribute& column = *TupleDescCompactAttr(columns, index);
    const bool is_varlena = column.attlen == -1;
    if (!is_varlena || (offset < tuple.t_len && !VARATT_NOT_PAD_BYTE(start + offset)))
      offset = TYPEALIGN(pg::alignment_of(column), offset);
    if (offset >= tuple.t_len) TreeNode::report_bad_item();
    offset += is_varlena ? varlena_length(start + offset, tuple.t_len - offset) : column.attlen;
  }
  if (offset > tuple.t_len) TreeNode::report_bad_item();
}

}  // namespace colonnade::storage
