#include <algorithm>
#include <cstring>

#include "codec/column_reader.h"

namespace colonnade::codec {

uint64_t byte_prefix(std::string_view bytes) {
  uint64_t word = 0;
  if (!bytes.empty()) std::memcpy(&word, bytes.data(), std::min(bytes.size(), sizeof word));
  return __builtin_bswap64(word);
}

}  // namespace colonnade::codec
