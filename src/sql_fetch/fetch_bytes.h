// The setting colonnade.fetch_bytes, which fills the replies to postgres_fdw up to a number of bytes.
//
// postgres_fdw takes a reply with fewer rows than it asked for as the cursor's end, but accepts one with more. So a
// reply always has the rows asked for, and then as many more as fit.
#pragma once

namespace colonnade::sql_fetch {

void install_fetch_bytes();

}  // namespace colonnade::sql_fetch
