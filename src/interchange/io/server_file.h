#pragma once

#include "interchange/io/file_system.h"

namespace colonnade::interchange {

// The server's own disks. The caller has checked the privileges.
FileSystem& server_files();

}  // namespace colonnade::interchange
