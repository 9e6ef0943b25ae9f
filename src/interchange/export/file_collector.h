#pragma once

#include "interchange/export/collector.h"

namespace colonnade::interchange {

// Writes a file. If it is destroyed before finish(), no file appears.
class FileCollector final : public Collector {
 public:
  // These two are ordinary C++.
  FileCollector(std::span<const ExportColumn> columns, std::unique_ptr<Output> output, const CopyOptions& options);
  // Returns the number of rows.
  uint64_t finish();

 private:
  void take_batch(std::vector<ArrayBuffer>& batch) override;
  void on_misfit(size_t column, Datum value) override;

  std::unique_ptr<Output> output_;
  std::unique_ptr<Writer> writer_;
  uint64_t reported_bytes_ = 0;
};

}  // namespace colonnade::interchange
