// The SQL functions that go by a file's own description of its columns. Server-style.
#pragma once

#include "interchange/format/reader.h"
#include "pg/server.h"

namespace colonnade::interchange {

// parquet_schema(path) and arrow_schema(path). A glob stands for its first file.
Datum file_schema(FunctionCallInfo fcinfo, Format format);

// create_table_from(name, path)
Datum create_table_from(FunctionCallInfo fcinfo);

}  // namespace colonnade::interchange
