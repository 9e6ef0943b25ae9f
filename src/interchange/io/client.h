// The client's side of COPY: STDIN and STDOUT. Opening either tells the client to begin. Ordinary C++.
#pragma once

#include <memory>

#include "interchange/io/channel.h"

namespace colonnade::interchange {

// Asking for its size() puts it all in a temporary file, since Parquet's description of itself comes last.
std::unique_ptr<Input> open_client_input(int columns);
std::unique_ptr<Output> open_client_output(int columns);

}  // namespace colonnade::interchange
