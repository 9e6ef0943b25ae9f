// Reads whole files of flat columns with our own decoders, which are faster than libparquet's. Ordinary C++.
#pragma once

#include <span>

#include "interchange/io/reader.h"

namespace colonnade::interchange {

// `fields` is what libparquet says of the file. Null unless we can decode all the selected ones as just that. `input`
// must outlive the reader, which needs no call of select().
std::unique_ptr<Reader> open_flat_reader(Input& input, std::span<const Field> fields, const std::vector<int>& selected);

}  // namespace colonnade::interchange
