// Arrow's two formats: a stream of messages, and a file that adds an index of them at its end.
#pragma once

#include <memory>

#include "interchange/io/reader.h"

namespace colonnade::interchange {

std::unique_ptr<Reader> open_ipc_stream_reader(Input& input);
std::unique_ptr<Reader> open_ipc_file_reader(Input& input);

}  // namespace colonnade::interchange
