// Which table options exist, and what their values mean. Server-style.
#pragma once

#include "pg/table_options.h"

extern "C" {
#include "nodes/parsenodes.h"
}

namespace colonnade::pg {

inline constexpr const char* kBloomFilterOption = "bloom_filter";
inline constexpr const char* kOrderByOption = "order_by";

// Options travel as lists of DefElem, as in the parser.
bool is_table_option(const DefElem* option);

// Puts one of our options into `result`, or raises an error that says what is allowed. Columns are those of `table`.
void apply_option(DefElem* option, Oid table, TableOptions& result);

// The column names in a value of `bloom_filter`, which are none for `auto` and `off`, and the way back.
List* bloom_filter_columns(const char* value);
char* bloom_filter_value(List* columns);

}  // namespace colonnade::pg
