// Any documents come back byte for byte from their paths, and no damage to those is read out of bounds. The input is
// shapes of documents, and then the damage.
#include <map>
#include <random>

#include "codec/column_builder.h"
#include "codec/document/document_reader.h"
#include "codec/numeric.h"
#include "every_read.h"
#include "fuzzer.h"
#include "strict_source.h"

namespace colonnade::codec {
namespace {

using Random = std::minstd_rand;
struct Made {
  JsonType type;
  std::string bytes;
};

Made make_object(FuzzInput& recipe, Random& random, int depth);

Made make_value(FuzzInput& recipe, Random& random, int depth) {
  const uint8_t form = recipe.take();
  // Now and then a value has another type than its neighbours.
  switch ((form + (form >= 192 && random() % 16 == 0 ? random() : 0)) % 8) {
    case 0: return {JsonType::kString, std::string(form / 8, 'x') + std::to_string(random() % (form + 1))};
    case 1:
    case 2: {
      std::array<char, jsonb::kWord + kMaxNumericBytes> bytes{};
      const size_t size = jsonb::kWord + write_numeric(int64_t(random() % 5000) - 99, form / 8 % 3 * int(random() % 2),
                                                       &bytes[jsonb::kWord]);
      store(bytes.data(), jsonb::number_head(size));
      return {JsonType::kNumber, {bytes.data(), size}};
    }
    case 3: return {JsonType(2 + random() % 3), ""};
    case 4: return {JsonType(recipe.take() % 6), std::string(recipe.take_bytes(form / 8))};
    default: return depth < 10 ? make_object(recipe, random, depth + 1) : Made{JsonType::kNull, ""};
  }
}

Made make_object(FuzzInput& recipe, Random& random, int depth) {
  std::map<std::string, Made, decltype(&precedes)> members(precedes);
  size_t bytes = jsonb::kWord;
  for (int left = recipe.take() % (depth == 0 ? 48 : 4); left > 0; --left) {
    const uint8_t key = recipe.take();
    Made value = make_value(recipe, random, depth);
    value.bytes.reserve(value.bytes.size() + ByteSource::kSlack);
    std::string name = std::to_string(key % 8 == 0 ? random() % 999 : key / 4);
    name.reserve(name.size() + ByteSource::kSlack);
    bytes += ObjectWriter::kMemberBytes + name.size() + value.bytes.size();
    if (key % 4 != 1 || random() % 2 == 0) members.emplace(std::move(name), std::move(value));
  }
  ByteBuffer out;
  ObjectWriter object(out.extend(bytes), members.size());
  for (const auto& [key, value] : members) object.add_key(key);
  for (const auto& [key, value] : members) object.add({value.type, value.bytes});
  return {JsonType::kContainer, std::string(as_text(out.data(), object.end() - out.data()))};
}

void round_trip(FuzzInput input) {
  const std::array shapes{input.take_bytes(input.take()), input.take_bytes(input.take())};
  const uint32_t rows = 256 + 4 * input.take();
  Random random;
  ColumnBuilder builder(ValueKind::kBytes, {.splits_documents = true});
  std::vector<std::optional<std::string>> documents(rows);
  for (std::optional<std::string>& document : documents) {
    const std::string_view shape = shapes[random() % 8 == 0 ? 1 : 0];
    FuzzInput recipe(reinterpret_cast<const uint8_t*>(shape.data()), shape.size());
    if (random() % 50 > 0) document = make_object(recipe, random, 0).bytes;
    if (document && random() % 50 == 0) (*document)[random() % document->size()] ^= char(1 << random() % 8);
    document ? builder.append_bytes(*document) : builder.append_null();
  }
  std::vector<uint8_t> segment;
  builder.encode(segment);

  StrictSource source(segment);
  ColumnReader reader;
  reader.open(source, 0, segment.size());
  std::array<std::string_view, kVectorRows> decoded;
  for (uint32_t row = 0; row < rows; ++row) {
    if (row % kVectorRows == 0) reader.decode_bytes(row / kVectorRows, decoded.data());
    promise(!documents[row] || *documents[row] == decoded[row % kVectorRows]);
  }
  for (uint32_t row = 0; row < rows; row += 3) {
    const Value value = reader.get(row);
    promise(documents[row] ? *documents[row] == value.bytes : value.state == ValueState::kNull);
  }

  while (!input.rest().empty()) {
    const size_t place = input.take<uint16_t>();
    segment[(place % 2 == 0 ? place / 2 % 512 : place / 2) % segment.size()] = input.take();
  }
  read_in_every_way(segment);
}

}  // namespace
}  // namespace colonnade::codec

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  colonnade::codec::round_trip({data, size});
  return 0;
}
