// The setting colonnade.load_memory, and what counts against it.
#pragma once

#include <cstddef>

#include "storage/group_builder.h"

namespace colonnade::access {

inline int load_memory_kb = 256 * 1024;

// What all insert buffers took when they were last counted.
inline size_t counted_load_bytes = 0;

inline size_t load_memory_bytes() { return size_t(load_memory_kb) * 1024; }

// Arrays grow by doubling, and the allocator keeps the smaller ones that they leave behind.
constexpr size_t footprint_of(size_t builder_bytes) { return 2 * builder_bytes; }

// Whether a row group must end here, whatever the table's row limit.
inline bool takes_all_memory(const storage::GroupBuilder& builder, size_t bytes_to_come = 0) {
  const size_t bytes = builder.memory_bytes() + bytes_to_come;
  return bytes >= storage::GroupBuilder::kMaxMemoryBytes || footprint_of(bytes) >= load_memory_bytes();
}

}  // namespace colonnade::access
