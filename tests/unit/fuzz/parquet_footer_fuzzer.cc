// Any bytes, as the footer of a Parquet file.
#include "fuzzer.h"
#include "interchange/format/parquet_footer.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace colonnade::interchange;
  const auto footer = parse_footer(colonnade::FuzzInput(data, size).rest(), size);
  if (!footer) return 0;
  colonnade::promise(footer->entries <= size);
  const std::string rewritten = footer_with_schema(*footer, footer->schema);
  const auto again = parse_footer(rewritten, size);
  colonnade::promise(again && again->schema.size() == footer->schema.size() && again->entries == footer->entries);
  return 0;
}
