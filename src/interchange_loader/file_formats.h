// Hands COPY in the formats parquet and arrow, and the SQL functions on such files, to the second library.
#pragma once

namespace colonnade::interchange_loader {

// Such a COPY is refused if a utility hook was installed earlier, so call this before installing others.
void install_file_formats();

}  // namespace colonnade::interchange_loader
