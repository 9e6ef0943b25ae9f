#pragma once

namespace colonnade::rollup {

void install_rollups();

}  // namespace colonnade::rollup
