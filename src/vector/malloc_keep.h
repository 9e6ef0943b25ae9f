// colonnade.malloc_keep: how much freed memory a backend keeps for its next statement.
#pragma once

namespace colonnade {

void install_malloc_keep();

}  // namespace colonnade
