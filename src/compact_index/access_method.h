#pragma once

namespace colonnade::compact_index {

void install_compact_index();

}  // namespace colonnade::compact_index
