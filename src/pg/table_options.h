// A table's options, as its owner set them. Server-style.
#pragma once

#include <cstdint>

#include "codec/encode_options.h"
#include "pg/server.h"

namespace colonnade::pg {

struct TableOptions {
  uint32_t stripe_row_limit = 256 * 1024;
  codec::EncodeOptions encoding;
  Bitmapset* bloom_columns = nullptr;  // The attribute numbers that `bloom_filter` lists, if it is a list.
  const char* order_by = nullptr;  // Resolved only when rows are sorted, so that a change of type can't stop writes.

  codec::EncodeOptions for_column(AttrNumber attnum) const;
};

// Reads the catalogs, and allocates in the current context. A partition takes what it lacks from its nearest
// ancestor, and the new table of a rewrite has the options of the table that it replaces.
TableOptions table_options(Relation table);

}  // namespace colonnade::pg
