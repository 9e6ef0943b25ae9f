#pragma once

#include <algorithm>
#include <cstdint>

namespace colonnade::exec {

// Says how many rows to give PostgreSQL when a vector write has stopped. Where one row after another is left to it,
// asking about each would double the work.
class Handover {
 public:
  // `written` rows came before the stop.
  uint32_t rows_after(uint32_t written, uint32_t most) {
    constexpr uint32_t kWorthwhileRun = 4;
    return rows_ = written >= kWorthwhileRun ? 1 : std::min(2 * rows_, most);
  }

 private:
  uint32_t rows_ = 1;
};

}  // namespace colonnade::exec
