// Any bytes, as a block of index entries. What they decode to must come back unchanged from a block of its own.
#include <algorithm>
#include <string>
#include <vector>

#include "codec/key_block.h"
#include "fuzzer.h"

namespace colonnade::codec {
namespace {

struct Columns {
  std::vector<int64_t> integers;
  std::vector<std::string> strings;

  bool operator==(const Columns&) const = default;
};

Columns read(std::string_view block, uint32_t count) {
  std::vector<char> padded(block.size() + ByteSource::kSlack);
  std::ranges::copy(block, padded.begin());
  KeyBlockReader reader({padded.data(), block.size()}, count);
  Columns columns{.integers = std::vector<int64_t>(kVectorRows)};
  reader.get_integers(columns.integers.data());
  columns.integers.resize(count);
  if (reader.get_flag()) reader.get_strings([&](std::string_view string) { columns.strings.emplace_back(string); });
  return columns;
}

void check_round_trip(const Columns& columns) {
  KeyBlockWriter writer;
  writer.put_integers(columns.integers);
  writer.put_flag(!columns.strings.empty());
  if (!columns.strings.empty())
    writer.put_strings(std::vector<std::string_view>(columns.strings.begin(), columns.strings.end()));
  promise(read(writer.bytes(), columns.integers.size()) == columns);
}

// Keys that ascend unevenly, with jumps.
Columns as_recipe(FuzzInput input) {
  Columns columns;
  auto value = input.take<uint64_t>();
  const uint64_t unit = input.take<uint16_t>();
  do {
    const uint8_t step = input.take();
    value += unit * (step == UINT8_MAX ? input.take<uint32_t>() : step);
    columns.integers.push_back(static_cast<int64_t>(value));
    columns.strings.push_back(std::to_string(value));
  } while (!input.rest().empty() && columns.integers.size() < kVectorRows);
  return columns;
}

}  // namespace
}  // namespace colonnade::codec

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace codec = colonnade::codec;
  colonnade::FuzzInput input(data, size);
  codec::check_round_trip(codec::as_recipe(input));
  const uint32_t count = input.take<uint16_t>();
  codec::Columns columns;
  try {
    columns = codec::read(input.rest(), count);
  } catch (const codec::CorruptData&) {
    return 0;
  }
  codec::check_round_trip(columns);
  return 0;
}
