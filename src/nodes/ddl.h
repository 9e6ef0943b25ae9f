// Carries the effect of each utility statement on moved partitions to their nodes, or refuses it.
//
// It goes by what changed in the catalogs, not by the statement's text, so recursion and CASCADE need no code here.
#pragma once

namespace colonnade::nodes {

void install_ddl();

}  // namespace colonnade::nodes
