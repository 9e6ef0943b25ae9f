#include <algorithm>
#include <cmath>

#include "access/page_tools.h"
#include "access/table_cache.h"
#include "access/table_size.h"
#include "storage/delta_tree.h"
#include "storage/meta_page.h"

extern "C" {
#include "access/tableam.h"
#include "optimizer/plancat.h"
}

namespace colonnade::access {
namespace {

// A table that has never been vacuumed or analyzed may be about to grow, so plans assume that it has this many
// heap pages' worth of rows.
constexpr BlockNumber kNewTablePages = 10;

// The physical pages that can hold rows.
BlockNumber row_pages(Relation table) {
  const BlockNumber blocks = storage::physical_blocks(table);
  return blocks < storage::kFixedBlocks ? 0 : blocks - (storage::kFixedBlocks - 1);
}

// Planning a query on many partitions should read no page of them.
storage::RowNumber recent_end_row(Relation table, BlockNumber pages) {
  if (cache_of(table).row_pages != pages) {
    const storage::RowNumber end = storage::end_row(table);
    cache_of(table).row_pages = pages;
    cache_of(table).end_row = end;
  }
  return cache_of(table).end_row;
}

double heap_rows_per_page(Relation table, int32* widths) {
  const size_t row_bytes = get_rel_data_width(table, widths) + MAXALIGN(SizeofHeapTupleHeader) + sizeof(ItemIdData);
  return double(std::max<size_t>(1, (BLCKSZ - SizeOfPageHeaderData) / row_bytes));
}

}  // namespace

uint64 relation_size(Relation table, ForkNumber fork) {
  if (fork != MAIN_FORKNUM || admit_page_tool(table)) return table_block_relation_size(table, fork);
  return uint64{std::max(row_pages(table), storage::blocks_up_to(storage::end_row(table)))} * BLCKSZ;
}

void relation_estimate_size(Relation table, int32* widths, BlockNumber* pages, double* rows,
                            double* all_visible_share) {
  const FormData_pg_class& known = *table->rd_rel;
  *pages = row_pages(table);
  const storage::RowNumber end = recent_end_row(table, *pages);
  const auto numbers = double(end - storage::kFirstRow);
  const BlockNumber virtual_blocks = storage::blocks_up_to(end);
  *all_visible_share =
      virtual_blocks == 0 ? 0 : std::min(1.0, double(BlockNumber(known.relallvisible)) / virtual_blocks);

  if (known.reltuples >= 0) {
    // Each block that has come since the last count stands for its share of the row numbers.
    const double blocks = std::max(*pages, virtual_blocks);
    const double added = std::max(0.0, blocks - BlockNumber(known.relpages));
    *rows = std::rint(std::min(numbers, known.reltuples + (added > 0 ? added * numbers / blocks : 0)));
    return;
  }
  *rows = numbers;
  const double assumed = known.relhassubclass ? 0 : kNewTablePages * heap_rows_per_page(table, widths);
  if (numbers < assumed) {
    *rows = assumed;
    *pages = std::max(*pages, kNewTablePages);
  }
}

bool is_nearly_empty(Relation table) {
  constexpr int kFewRows = 100;
  return recent_end_row(table, row_pages(table)) - storage::kFirstRow < kFewRows;
}

}  // namespace colonnade::access
