#pragma once

#include <memory>

#include "interchange/io/reader.h"

namespace colonnade::interchange {

std::unique_ptr<Reader> open_parquet_reader(Input& input);

}  // namespace colonnade::interchange
