#pragma once

namespace colonnade::access {

// Registers the access method's WAL records, settings and hooks.
void install_access_method();

}  // namespace colonnade::access
