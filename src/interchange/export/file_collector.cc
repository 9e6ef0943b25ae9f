#include "interchange/export/file_collector.h"

#include <utility>

#include "pg/threads.h"

extern "C" {
#include "commands/copy.h"
#include "commands/progress.h"
#include "utils/backend_progress.h"
}

namespace colonnade::interchange {

// It encodes on as many threads as a query may have processes.
FileCollector::FileCollector(std::span<const ExportColumn> columns, std::unique_ptr<Output> output,
                             const CopyOptions& options)
    : Collector(columns), output_(std::move(output)) {
  const std::vector<Field> fields = fields_for(columns);
  writer_ = options.format == Format::kParquet
                ? open_parquet_writer(*output_, fields, options.compression, options.row_group_rows,
                                      1 + pg::most_helper_threads())
                : open_ipc_writer(*output_, fields, options.compression, options.ipc_format);
}

uint64_t FileCollector::finish() {
  flush();
  writer_->finish();
  output_->commit();
  return rows();
}

void FileCollector::take_batch(std::vector<ArrayBuffer>& batch) {
  pgstat_progress_incr_param(PROGRESS_COPY_TUPLES_PROCESSED, static_cast<int64>(batch[0].length()));
  writer_->write(batch);
  pgstat_progress_incr_param(
      PROGRESS_COPY_BYTES_PROCESSED,
      static_cast<int64>(writer_->bytes_written() - std::exchange(reported_bytes_, writer_->bytes_written())));
}

void FileCollector::on_misfit(size_t column, Datum value) {
  Form_pg_attribute attribute = columns()[column].attribute;
  const char* text = OutputFunctionCall(text_mapping(attribute).output, value);
  ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
          errmsg("cannot export a value of column \"%s\"", NameStr(attribute->attname)),
          errdetail("Row " UINT64_FORMAT " has %s, which the file's type for %s cannot hold.", rows_in(column) + 1,
                    CopyLimitPrintoutLength(text), SqlType{attribute->atttypid, attribute->atttypmod}.name()),
          errhint("Cast the column to text. It can be imported into its own type again."));
}

}  // namespace colonnade::interchange
