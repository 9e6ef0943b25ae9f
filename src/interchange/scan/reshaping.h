// Shows a nested column of an Iceberg file with the members that the table has now. Ordinary C++.
#pragma once

#include "interchange/data/array.h"
#include "interchange/data/field.h"

namespace colonnade::interchange {

class Reshaping {
 public:
  // Changes `stored` to the shape of `wanted`.
  Reshaping(Field& stored, const Field& wanted);

  // For an array of the field as it was.
  void apply(Array& array) const;

 private:
  std::vector<int> sources_;  // For each child, the one that it was, or -1.
  std::vector<Reshaping> children_;
};

}  // namespace colonnade::interchange
