#pragma once

#include "pg/server.h"

extern "C" {
#include "storage/buf.h"
}

namespace colonnade::storage {

// ReadBuffer(), but it first tries the buffer where this backend last found the page. A fetch pins a page or two for
// each column, and looking them up in the buffer table would be its largest cost.
Buffer pin_page(Relation table, BlockNumber block);
// Where it would look, or null. Nothing there may be read.
const char* likely_page(Relation table, BlockNumber block);
// Tells it of a pinned page that was found another way.
void remember_buffer(Relation table, Buffer buffer);
// Whether it can be expected to find the page that way, and the pool will keep the page without being told of a use.
bool is_at_hand(Relation table, BlockNumber block);

}  // namespace colonnade::storage
