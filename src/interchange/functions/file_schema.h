// The SQL functions that go by the files' own description of their columns. Server-style.
#pragma once

#include "interchange/dataset/data_set.h"
#include "pg/server.h"

namespace colonnade::interchange {

// parquet_schema(path) and arrow_schema(path).
Datum file_schema(FunctionCallInfo fcinfo, Format format);

// These two make an empty table. Its name is quoted.
void create_table_for(const char* table, const DataSet& files, Format format);
void create_table_for(const char* table, std::span<const Field> fields);

// create_table_from(name, path)
Datum create_table_from(FunctionCallInfo fcinfo);

}  // namespace colonnade::interchange
