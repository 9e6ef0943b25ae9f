// The SQL functions that go by the files' own description of their columns. Server-style.
#pragma once

#include "interchange/format/reader.h"
#include "pg/server.h"

namespace colonnade::interchange {

// parquet_schema(path) and arrow_schema(path).
Datum file_schema(FunctionCallInfo fcinfo, Format format);

// create_table_from(name, path)
Datum create_table_from(FunctionCallInfo fcinfo);

}  // namespace colonnade::interchange
