#include "codec/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace colonnade::codec {

uint64_t hash_bytes(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

uint64_t hash_word(int64_t word) { return XXH3_64bits(&word, sizeof word); }

}  // namespace colonnade::codec
