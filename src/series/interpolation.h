#pragma once

#include <cmath>
#include <cstdint>

namespace colonnade::series {

// A row that has a value. Without a time, its position stands for one.
struct Point {
  int64_t time;
  double value;
};

inline double interpolated(Point before, Point after, int64_t time) {
  const auto since = [&](int64_t later) { return double(__int128{later} - before.time); };
  return after.time == before.time ? before.value
                                   : std::lerp(before.value, after.value, since(time) / since(after.time));
}

}  // namespace colonnade::series
