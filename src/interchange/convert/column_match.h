// Pairs a file's columns with a table's, or a struct's members with a composite type's. Server-style.
#pragma once

#include <span>

#include "interchange/data/field.h"
#include "pg/server.h"

namespace colonnade::interchange {

struct MatchRule {
  bool by_position = false;
  // The user listed the columns. Then the file must have each, and its others are left out.
  bool listed = false;
  // Other files of the data set have the listed columns that this one may lack.
  bool may_lack_listed = false;
};

inline constexpr int kNoField = -1;

// For each attribute of `target`, the index of its field. Only those in `attnums` get one.
std::span<int> match_columns(std::span<const Field> fields, TupleDesc target, List* attnums, MatchRule rule);

// A name in lower case, for when no name matches exactly.
const char* folded_name(const char* name);

// The numbers of the attributes that are not dropped.
List* live_attnums(TupleDesc descriptor);

}  // namespace colonnade::interchange
