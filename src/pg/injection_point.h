// Places where a test can make the server crash, fail or wait, or see that a fast path ran. They are built only with
// the CMake option COLONNADE_INJECTION_POINTS, and even then do nothing until the module in tests/faults/ is loaded.
#pragma once

namespace colonnade::pg {

#ifdef COLONNADE_INJECTION_POINTS

inline void (*injection_hook)(const char* point) = nullptr;
inline void (*fast_path_hook)(const char* name) = nullptr;

// Server-style, and not for critical sections.
inline void injection_point(const char* point) {
  if (injection_hook != nullptr) [[unlikely]]
    injection_hook(point);
}

// For one that EXPLAIN doesn't show. It only counts, and so may stand anywhere.
inline void fast_path(const char* name) {
  if (fast_path_hook != nullptr) [[unlikely]]
    fast_path_hook(name);
}

#else

inline void injection_point(const char* /*point*/) {}
inline void fast_path(const char* /*name*/) {}

#endif

}  // namespace colonnade::pg
