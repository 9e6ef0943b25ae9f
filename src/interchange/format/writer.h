// Writes Parquet and Arrow a batch at a time. Ordinary C++.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "interchange/data/array_buffer.h"
#include "interchange/data/field.h"
#include "interchange/io/channel.h"

namespace colonnade::interchange {

enum class FileCompression : uint8_t { kNone, kZstd, kLz4, kSnappy, kGzip, kBrotli };
enum class IpcFormat : uint8_t { kStream, kFile };

class Writer {
 public:
  virtual ~Writer() = default;

  // A buffer for each field, all of one length. The writer may keep them, and leave others in their place.
  virtual void write(std::vector<ArrayBuffer>& columns) = 0;
  // Ends the file. Without this call, what was written is not a valid file.
  virtual void finish() = 0;
  virtual uint64_t bytes_written() const = 0;
};

// `output` must outlive the writer, and is used on the calling thread alone. `threads` counts that one. The others
// encode the columns of a large batch, and the caller joins them once it has gathered the next. They end with the
// writer.
std::unique_ptr<Writer> open_parquet_writer(Output& output, std::span<const Field> fields, FileCompression compression,
                                            int64_t row_group_rows, int threads);
std::unique_ptr<Writer> open_ipc_writer(Output& output, std::span<const Field> fields, FileCompression compression,
                                        IpcFormat format);

}  // namespace colonnade::interchange
