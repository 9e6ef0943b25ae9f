// The planner hooks that give nodes more of a query than postgres_fdw would.
#pragma once

namespace colonnade::nodes {

void install_planning();

}  // namespace colonnade::nodes
