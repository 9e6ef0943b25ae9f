// Splits an export into Hive's folders: sales/year=2024/data.parquet.
#pragma once

#include "interchange/export/collector.h"
#include "interchange/io/file_access.h"

extern "C" {
#include "utils/tuplestore.h"
}

namespace colonnade::interchange {

// The columns of PARTITION_BY come last afterwards, in its order. Returns how many others there are. Server-style.
size_t move_folder_columns_last(std::span<ExportColumn> columns, const CopyOptions& options);

// Refuses a folder that has files. The rows are sorted by their folders, so that one file is open at a time. After an
// error, those that were written are removed. Returns the number of rows. Ordinary C++.
uint64_t write_folders(FileAccess& access, Tuplestorestate* rows, TupleDesc descriptor,
                       std::span<const ExportColumn> columns, size_t in_files, const CopyOptions& options);

}  // namespace colonnade::interchange
