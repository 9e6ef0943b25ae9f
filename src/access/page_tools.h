// Functions of other extensions that read a table's pages without asking for its access method.
//
// Each first asks how many blocks the table has. That is where we can answer in its terms, or stop it.
#pragma once

#include "pg/server.h"

namespace colonnade::access {

// Whether a function is running that means pages of the file by "blocks". Raises an error if it is one that would
// take them for heap's.
bool admit_page_tool(Relation table);

void install_page_tools();

}  // namespace colonnade::access
