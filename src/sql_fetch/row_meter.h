// Measures rows as a client receives them. Server-style.
#pragma once

#include <cstdint>
#include <span>

#include "pg/server.h"

extern "C" {
#include "executor/tuptable.h"
}

namespace colonnade::sql_fetch {

class RowMeter {
 public:
  // Allocates in the current context.
  explicit RowMeter(TupleDesc columns);

  // The row's bytes on the wire, in text form and the client's encoding, plus a fixed amount for the receiver's memory.
  uint64_t measure(TupleTableSlot* row) const;

 private:
  uint64_t text_length(FmgrInfo& output, Datum value) const;

  std::span<FmgrInfo> outputs_;
  MemoryContext scratch_;
  bool converts_encoding_;
};

}  // namespace colonnade::sql_fetch
