#pragma once

namespace colonnade::partitioning {

void install_policies();

}  // namespace colonnade::partitioning
