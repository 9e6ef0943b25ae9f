// Refuses a CREATE INDEX whose rollup could never be used. Server-style.
//
// One that comes to be so otherwise, as by a change of type, stays and does nothing. So does one in a dump.
#pragma once

namespace colonnade::rollup {

void install_creation_check();

}  // namespace colonnade::rollup
