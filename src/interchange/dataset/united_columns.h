// The columns of a whole data set: those of all its files, each with a type that holds the values of all. Server-style.
#pragma once

#include <optional>
#include <span>

#include "interchange/convert/sql_type.h"
#include "interchange/dataset/data_set.h"

namespace colonnade::interchange {

struct UnitedColumn {
  const char* name;             // A table can have it, and each file's column matches it.
  std::optional<SqlType> type;  // Nothing if a file's column cannot be read.
  bool nullable;
};

enum class OnUnreadable : uint8_t { kFail, kGiveNoType };

// In the order in which they first appear. It reads each file's description, and allocates in the current context.
std::span<UnitedColumn> unite_columns(const DataSet& files, Format format, OnUnreadable on_unreadable);

}  // namespace colonnade::interchange
