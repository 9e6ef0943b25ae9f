#pragma once

#include <cstdint>

namespace colonnade::interchange_loader {

enum class Format : uint8_t { kParquet, kArrow };

// The word for it in COPY's FORMAT option.
constexpr const char* format_option(Format format) { return format == Format::kParquet ? "parquet" : "arrow"; }
// The word for it in messages.
constexpr const char* format_title(Format format) { return format == Format::kParquet ? "Parquet" : "Arrow"; }

}  // namespace colonnade::interchange_loader
