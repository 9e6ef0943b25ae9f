// polars writes integers of 128 bits, for which libarrow refuses a whole schema. So it is shown them as 16 bytes each.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "interchange/data/field.h"

namespace colonnade::interchange {

class WideIntegers {
 public:
  enum class Holder : uint8_t { kMessage, kFooter };

  // Changes their types in the schema that this flatbuffer holds. A malformed one is left for libarrow to refuse.
  WideIntegers(std::span<char> flatbuffer, Holder holder);

  // Makes them numbers again, in the fields of the changed schema.
  void restore(std::vector<Field>& fields) const;

 private:
  class Flatbuffer;
  struct Found {
    std::vector<size_t> path;  // The index of a field at each level.
    size_t type_code_position;
    size_t width_position;
    bool is_signed;
  };

  void search(Flatbuffer& buffer, size_t list, std::vector<size_t>& path);

  std::vector<Found> found_;
};

}  // namespace colonnade::interchange
