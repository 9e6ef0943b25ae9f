#include "interchange/export/vector_source.h"

#include <algorithm>

#include "access/table_source.h"
#include "interchange/data/temporal.h"
#include "pg/boundary.h"
#include "vector/datum_parts.h"
#include "vector/datums.h"
#include "vector/row_selection.h"
#include "vector/scaled.h"
#include "vector/value_lengths.h"

extern "C" {
#include "mb/pg_wchar.h"
#include "utils/snapmgr.h"
}

namespace colonnade::interchange {
namespace {

using Method = TypeMapping::Method;

// Null if one has no place in the file.
template <class Convert>
const int64_t* convert_all(const Vector& values, Arena& arena, Convert convert) {
  auto* __restrict words = arena.array<int64_t>(values.size);
  for (uint32_t row = 0; row < values.size; ++row) {
    const std::optional<int64_t> word = convert(values.words[row]);
    if (!word) return nullptr;
    words[row] = *word;
  }
  return words;
}

// Null if the values need more than arithmetic.
const int64_t* words_for_file(const TypeMapping& mapping, const Vector& values, const ValueType& type, Arena& arena) {
  switch (mapping.method) {
    case Method::kWord:
      return type.is_float4() ? convert_all(values, arena, [](int64_t word) { return narrow_float(word); })
                              : values.words;
    case Method::kDate: return convert_all(values, arena, [](int64_t word) { return export_date(word); });
    case Method::kTime: return convert_all(values, arena, [](int64_t word) { return export_time(word); });
    case Method::kTimestamp: return convert_all(values, arena, [](int64_t word) { return export_timestamp(word); });
    case Method::kDecimal:
      return values.form == Form::kScaled && values.scale == mapping.scale && values.display_scales == nullptr
                 ? values.words
                 : nullptr;
    default: return nullptr;
  }
}

// False if the values must go one by one.
bool append_vector(const TypeMapping& mapping, const Vector& values, const ValueType& type, Arena& arena,
                   ArrayBuffer& out) {
  const bool is_copy =
      mapping.method == Method::kBytes || (mapping.method == Method::kText && GetDatabaseEncoding() == PG_UTF8);
  if (is_copy && mapping.width == 0) {
    out.append_strings({as_bytes(values, arena).bytes, values.size}, values.nulls);
    return true;
  }
  const int64_t* words = words_for_file(mapping, values, type, arena);
  if (words != nullptr) out.append_words({words, values.size}, values.nulls);
  return words != nullptr;
}

// A toasted value can be of any size, and many rows may share a long one.
bool may_fill_file_batch(const Vector& values) {
  if (values.form != Form::kBytes && values.form != Form::kCodes) return false;
  if (values.opaque != nullptr) return true;
  constexpr size_t kMostBytes = kExpansionBudget / 4;
  if (strings_in(values).size() <= values.size && longest_value(values) * values.size <= kMostBytes) return false;
  size_t bytes = 0;
  for (uint32_t row = 0; row < values.size; ++row) bytes += expanded_size(values, row);
  return bytes > kMostBytes;
}

// Server-style.
void add_batch(const ScannedBatch& scanned, std::span<const ValueType> types, Collector& collector, Arena& scratch) {
  Arena& arena = scanned.batch->arena();
  const uint32_t size = scanned.batch->size();
  const Rows rows = scanned.visible_count == size ? Rows::all(size) : rows_in(scanned.visible, size, arena);
  const std::span<Vector> vectors(arena.array<Vector>(types.size()), types.size());
  for (size_t column = 0; column < types.size(); ++column)
    vectors[column] = scanned.batch->column(collector.columns()[column].attribute->attnum - 1, rows, arena);
  const auto add_value = [&](size_t column, uint32_t row) {
    const bool is_null = vectors[column].is_null(row);
    collector.add_datum(column, {is_null ? 0 : to_datum(vectors[column], row, types[column], scratch), is_null});
    scratch.reset();
  };

  if (std::ranges::any_of(vectors, may_fill_file_batch)) {
    for (uint32_t row = 0; row < rows.size; ++row) {
      CHECK_FOR_INTERRUPTS();
      for (size_t column = 0; column < types.size(); ++column) add_value(column, row);
      collector.end_rows(1);
    }
    return;
  }
  for (size_t column = 0; column < types.size(); ++column) {
    const TypeMapping& mapping = collector.columns()[column].mapping;
    if (append_vector(mapping, vectors[column], types[column], arena, collector.buffer(column))) continue;
    for (uint32_t row = 0; row < rows.size; ++row) add_value(column, row);
  }
  collector.end_rows(rows.size);
}

}  // namespace

void collect_vectors(Relation table, Collector& collector) {
  std::vector<int> columns;
  std::vector<ValueType> types;
  for (const ExportColumn& column : collector.columns()) {
    columns.push_back(column.attribute->attnum - 1);
    types.push_back(ValueType::of(column.attribute->atttypid));
  }
  std::ranges::sort(columns);
  const auto source = access::table_source(table, pg_call(GetActiveSnapshot), columns);
  uint64_t sealed_rows = 0;
  Arena scratch;
  while (const ScannedBatch* scanned = source->next({})) {
    pg_call([&] {
      MemoryContext outer = MemoryContextSwitchTo(collector.row_memory());
      add_batch(*scanned, types, collector, scratch);
      MemoryContextSwitchTo(outer);
    });
    if (scanned->encoded != nullptr) sealed_rows += scanned->visible_count;
  }
  source->end();
  pg_call([&] { elog(DEBUG1, "exported " UINT64_FORMAT " rows by column", sealed_rows); });
}

}  // namespace colonnade::interchange
