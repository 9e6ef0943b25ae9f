// How a column's Datums map to the encodings' words and bytes.
#pragma once

#include "codec/value.h"
#include "pg/server.h"

namespace colonnade::storage {

// The kind that new row groups store for this column. Server-style.
//
// A stored segment may have another kind, since a type can change without a rewrite. Words then stay words and bytes
// stay bytes, but bounds and bloom filters hold only for the stored kind.
codec::ValueKind value_kind(Form_pg_attribute attribute);
// Server-style.
bool holds_exact_numbers(Form_pg_attribute attribute);
// Server-style.
bool holds_documents(Form_pg_attribute attribute);

}  // namespace colonnade::storage
