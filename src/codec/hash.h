#pragma once

#include <cstdint>
#include <string_view>

namespace colonnade::codec {

// XXH3 with 64 bits. Stored bloom filters depend on it.
uint64_t hash_bytes(std::string_view bytes);
uint64_t hash_word(int64_t word);

}  // namespace colonnade::codec
