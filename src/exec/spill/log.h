#pragma once

#include <span>
#include <string>

#include "pg/server.h"
#include "vector/growing_array.h"

extern "C" {
#include "nodes/execnodes.h"
#include "storage/fd.h"
#include "storage/fileset.h"
}

namespace colonnade::exec {

// Records that are appended by one process and read by their places. What has no room in memory goes to a temporary
// file.
class Log {
 public:
  struct Link {
    uint64_t offset = 0;
    uint64_t size = 0;
  };

  // For this process alone. `node` gets the count of bytes spilled.
  Log(PlanState& node, size_t memory_limit) : node_(&node), memory_limit_(memory_limit) {}
  // One that begins in shared memory. Other processes can read it once its writer has finished.
  Log(PlanState& node, std::span<char> head, FileSet& files, std::string name)
      : node_(&node), head_(head), files_(&files), name_(std::move(name)) {}

  // `write(out)` appends the record to a GrowingArray<char>.
  template <class Write>
  Link append(Write write) {
    const size_t start = unwritten_.size();
    write(unwritten_);
    const Link link{written_ + start, unwritten_.size() - start};
    if (unwritten_.size() >= (written_ == 0 ? std::max(memory_limit_, kWriteSize) : kWriteSize)) write_out();
    return link;
  }
  void finish_writing();
  void read(Link link, char* out);
  // Leaves it empty.
  void close();

 private:
  static constexpr size_t kWriteSize = size_t{256} << 10;

  void write_out();
  void read_file(Link link, char* out);
  File file(bool create);

  PlanState* node_;
  size_t memory_limit_ = 0;
  std::span<char> head_;
  FileSet* files_ = nullptr;
  std::string name_;
  File file_ = 0;
  uint64_t written_ = 0;
  GrowingArray<char> unwritten_;
  uint64_t end_of_last_read_ = 0;
  int reads_in_order_ = 0;
  uint64_t start_of_ahead_ = 0;
  GrowingArray<char> ahead_;  // Of the file, while small records are read one after the other.
};

}  // namespace colonnade::exec
