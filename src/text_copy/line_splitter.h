// Cuts whole lines of COPY's text or CSV format into fields, a column at a time. It stops before a line that is
// incomplete or wrong, or has something rare such as an octal escape, and leaves that to PostgreSQL.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "vector/arena.h"

namespace colonnade::text_copy {

struct Dialect {
  struct Column {
    bool is_never_null = false;     // FORCE_NOT_NULL.
    bool has_quoted_nulls = false;  // FORCE_NULL.
  };

  bool is_csv;
  char delimiter;
  char quote;
  char escape;
  std::string_view null_text;
  std::string_view line_end;
  std::vector<Column> columns;
};

struct Fields {
  std::string_view* values;  // Empty for NULL.
  uint8_t* nulls;
  bool has_nulls;
};

struct Lines {
  uint32_t count = 0;
  std::span<Fields> columns;
  // For each line: where the next one starts, and PostgreSQL's count of lines up to there, which includes quoted ends.
  uint32_t* ends;
  uint32_t* numbers;
};

// `text` must be followed by kSlack readable bytes. The result points into it, and into the arena.
Lines split_lines(const Dialect& dialect, std::string_view text, uint32_t most_lines, Arena& arena);

}  // namespace colonnade::text_copy
