// The SQL functions that stand for a COPY. They run it as a statement, so that every hook sees it. Server-style.
#pragma once

#include <cstdint>

#include "pg/server.h"

namespace colonnade::interchange_loader {

// Runs a utility statement that returns no rows, and gives the number of rows that it reports.
uint64_t run_statement(const char* sql);

// Null also for an argument that this form of the function lacks.
const char* text_or_null(FunctionCallInfo fcinfo, int argument);
// Whether one of the first so many is NULL. Only a server may be.
bool has_null_argument(FunctionCallInfo fcinfo, int count);
// What follows COPY's other options, for a server or none.
const char* server_option(const char* server);

// Quoted, and with its schema, so that a temporary table of the same name cannot get the rows.
const char* new_table_name(const RangeVar* table);
const char* new_table_name(text* name);

}  // namespace colonnade::interchange_loader
