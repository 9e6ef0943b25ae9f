#include "compact_index/key_buffer.h"

#include <deque>
#include <vector>

#include "pg/boundary.h"
#include "vector/datum_parts.h"
#include "vector/sort/radix_sort.h"

extern "C" {
#include "access/stratnum.h"
#include "catalog/pg_operator_d.h"
#include "utils/lsyscache.h"
}

namespace colonnade::compact_index {
namespace {

Vector key_column(const KeyBuffer& entries, int key, const ValueType& type, Arena& arena) {
  const auto size = uint32_t(entries.size());
  auto* nulls = arena.array<uint8_t>(size);
  auto* words = type.by_value() ? arena.array<int64_t>(size) : nullptr;
  auto* bytes = type.by_value() ? nullptr : arena.array<std::string_view>(size);
  for (uint32_t i = 0; i < size; ++i) {
    const auto [value, is_null] = entries[i][key];
    nulls[i] = is_null ? 1 : 0;
    if (words != nullptr) {
      words[i] = type.is_float4() ? widen_float(int64_t(value)) : int64_t(value);
    } else {
      bytes[i] = is_null           ? std::string_view("")
                 : type.length > 0 ? std::string_view(DatumGetPointer(value), type.length)
                                   : payload_of(reinterpret_cast<const varlena*>(DatumGetPointer(value)));
    }
  }
  Vector vector = words != nullptr ? Vector::of_words(words, size) : Vector::of_bytes(bytes, size);
  if (std::memchr(nulls, 1, size) != nullptr) vector.nulls = nulls;
  return vector;
}

}  // namespace

Datum KeyBuffer::copy_of(const CompactAttribute& column, Datum value) {
  if (column.attbyval) return value;
  const size_t length = column.attlen > 0 ? column.attlen : VARSIZE_ANY(DatumGetPointer(value));
  return PointerGetDatum(memcpy(bytes_.allocate(length, MAXIMUM_ALIGNOF), DatumGetPointer(value), length));
}

void KeyBuffer::append(const Shape& shape, const Entry& entry) {
  columns_ = shape.columns();
  Datum* values = values_.extend(columns_);
  bool* nulls = nulls_.extend(columns_);
  for (int index = 0; index < shape.columns(); ++index) {
    nulls[index] = entry[index].isnull;
    values[index] = nulls[index] ? 0 : copy_of(shape.column(index), entry[index].value);
  }
  *rows_.extend(1) = entry.row;
}

size_t KeyBuffer::memory_bytes() const {
  return values_.bytes() + nulls_.bytes() + rows_.bytes() + bytes_.bytes() +
         size() * (kSortBytesPerRow + sizeof(uint32_t) + columns_ * sizeof(std::string_view));
}

std::span<const uint32_t> KeyBuffer::sort(const Shape& shape) {
  Relation index = shape.index();
  Arena arena;
  std::deque<Ordering> orderings;
  std::vector<SortColumn> columns;
  for (int key = 0; key < shape.key_count(); ++key) {
    const ValueOrder& order = shape.order(key);
    const Oid comes_first = pg_call([&] {
      return get_opfamily_member(index->rd_opfamily[key], index->rd_opcintype[key], index->rd_opcintype[key],
                                 order.sign > 0 ? BTLessStrategyNumber : BTGreaterStrategyNumber);
    });
    const ValueType type = ValueType::of(TupleDescAttr(RelationGetDescr(index), key)->atttypid);
    columns.push_back({key_column(*this, key, type, arena), &orderings.emplace_back(comes_first, order.collation, type),
                       order.nulls_first});
  }
  if (!std::ranges::is_sorted(rows_)) {
    columns.push_back({Vector::of_words(reinterpret_cast<const int64_t*>(rows_.data()), size()),
                       &orderings.emplace_back(Int8LessOperator, InvalidOid, kBigintType), false});
  }
  const std::span<const uint32_t> sorted = radix_sort(columns, arena);
  order_.clear();
  order_.append(sorted.data(), sorted.size());
  return {order_.data(), order_.size()};
}

}  // namespace colonnade::compact_index
