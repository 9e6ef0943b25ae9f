#pragma once

namespace colonnade::access {

// Hooks that flush insert buffers at the ends of statements, and limit scans to the columns that they use.
void install_statement_hooks();

}  // namespace colonnade::access
