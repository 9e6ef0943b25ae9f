// Hands COPY in the formats parquet and arrow, and the SQL functions on such files, to the second library.
#pragma once

namespace colonnade::copy {

// A COPY that we run does not reach the utility hooks installed earlier, so call this before installing others.
void install_file_formats();

}  // namespace colonnade::copy
