// Lets the host stop a long encoding. At a high compression level, one segment can take minutes.
#pragma once

namespace colonnade::codec {

// Stops the work by throwing. The builder keeps its rows. Each thread has its own.
inline thread_local void (*interruption_check)() = nullptr;

// To be called after each vector, block or pass over the column.
inline void allow_interruption() {
  if (interruption_check != nullptr) interruption_check();
}

}  // namespace colonnade::codec
