// PRIMARY KEY and UNIQUE WITH (compact). The option stays on the index, so that pg_dump writes it. Server-style.
#pragma once

#include "pg/server.h"

namespace colonnade::compact_index {

inline constexpr const char* kCompactOption = "compact";

// Raises an error, with the reason, unless the table can have a compact index.
void check_compactable(Relation table);
void check_order(Relation index);
[[noreturn]] void refuse_to_unset_compact();

void install_ddl();

}  // namespace colonnade::compact_index
