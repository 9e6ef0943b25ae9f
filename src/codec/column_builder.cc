#include "codec/column_builder.h"

#include <array>

#include "codec/document/document_writer.h"
#include "codec/numeric.h"
#include "codec/write/segment_writer.h"

namespace colonnade::codec {

void ColumnBuilder::append_null() {
  column_.nulls.add(rows());
  if (kind() == ValueKind::kBytes) return column_.codes.push_back(0);
  if (kind() == ValueKind::kNumeric) column_.scales.push_back(0);
  column_.words.push_back(0);
}

[[gnu::flatten]] void ColumnBuilder::append_bytes(std::string_view bytes) {
  if (kind() == ValueKind::kNumeric) return append_numeric(bytes);
  column_.codes.push_back(column_.number_for(bytes));
}

[[gnu::noinline]] void ColumnBuilder::append_numeric(std::string_view bytes) {
  const std::optional<Scaled<int64_t>> scaled = numeric_to_int64(bytes);
  if (!scaled || scaled->scale > kMaxScale) return append_irregular_numeric(bytes);
  column_.scales.push_back(scaled->scale);
  column_.words.push_back(scaled->unscaled);
}

void ColumnBuilder::append_irregular_numeric(std::string_view bytes) {
  const uint32_t number = column_.strings.add(bytes);
  column_.scales.push_back(kIrregular);
  column_.words.push_back(number);
}

void ColumnBuilder::append_opaque(std::string_view bytes) {
  column_.opaque.add(rows());
  if (kind() == ValueKind::kNumeric) return append_irregular_numeric(bytes);
  column_.codes.push_back(column_.strings.add(bytes));
}

void ColumnBuilder::mark_nulls(uint32_t first, const uint8_t* nulls) {
  if (nulls == nullptr) return;
  for (uint32_t row = first, end = rows(); row < end; ++row) {
    if (nulls[row - first] != 0) column_.nulls.add(row);
  }
}

void ColumnBuilder::append_words(std::span<const int64_t> words, const uint8_t* nulls) {
  const uint32_t first = rows();
  column_.words.append(
      words.size(), [&](size_t from, std::span<int64_t> out) { std::copy_n(&words[from], out.size(), out.begin()); });
  mark_nulls(first, nulls);
}

void ColumnBuilder::append_scaled(std::span<const int64_t> unscaled, int scale, const uint8_t* nulls) {
  if (scale <= kMaxScale) {
    column_.scales.append(unscaled.size(), [&](size_t, std::span<uint8_t> out) { std::ranges::fill(out, scale); });
    return append_words(unscaled, nulls);
  }
  std::array<char, kMaxNumericBytes> bytes;
  for (size_t i = 0; i < unscaled.size(); ++i) {
    if (nulls != nullptr && nulls[i] != 0) {
      append_null();
    } else {
      append_irregular_numeric({bytes.data(), write_numeric(unscaled[i], scale, bytes.data())});
    }
  }
}

[[gnu::flatten]] void ColumnBuilder::append_strings(std::span<const std::string_view> strings, const uint8_t* nulls) {
  if (kind() == ValueKind::kBytes && nulls == nullptr) {
    return column_.codes.append(strings.size(), [this, strings](size_t from, std::span<uint32_t> out) {
      for (size_t i = 0; i < out.size(); ++i) out[i] = column_.number_for(strings[from + i]);
    });
  }
  for (size_t i = 0; i < strings.size(); ++i) {
    nulls != nullptr&& nulls[i] != 0 ? append_null() : append_bytes(strings[i]);
  }
}

void ColumnBuilder::append_coded(std::span<const std::string_view> dictionary, std::span<const int64_t> codes,
                                 const uint8_t* nulls) {
  // Each entry is looked up once, unless there are too many entries for these few rows.
  if (kind() != ValueKind::kBytes || dictionary.size() > 16 * codes.size()) {
    for (size_t i = 0; i < codes.size(); ++i) {
      nulls != nullptr&& nulls[i] != 0 ? append_null() : append_bytes(dictionary[codes[i]]);
    }
    return;
  }

  constexpr uint32_t kUnseen = UINT32_MAX;
  std::vector<uint32_t> numbers(dictionary.size(), kUnseen);
  const uint32_t first = rows();
  const auto number_of = [this, dictionary, known = numbers.data()](int64_t code) {
    if (known[code] == kUnseen) [[unlikely]]
      known[code] = column_.number_for(dictionary[code]);
    return known[code];
  };
  column_.codes.append(codes.size(), [&](size_t from, std::span<uint32_t> out) {
    if (nulls == nullptr) return void(std::ranges::transform(codes.subspan(from, out.size()), out.begin(), number_of));
    for (size_t i = 0; i < out.size(); ++i) out[i] = nulls[from + i] != 0 ? 0 : number_of(codes[from + i]);
  });
  mark_nulls(first, nulls);
}

size_t ColumnBuilder::memory_bytes() const {
  return column_.words.size() * sizeof(int64_t) + column_.scales.size() + column_.codes.size() * sizeof(uint32_t) +
         column_.strings.memory_bytes() + column_.nulls.memory_bytes() + column_.opaque.memory_bytes();
}

void ColumnBuilder::encode(std::vector<uint8_t>& out) const {
  if (options_.splits_documents && write_documents(column_, options_, out)) return;
  ByteBuffer segment;
  write_segment(column_, options_, segment);
  out.insert(out.end(), segment.data(), segment.data() + segment.size());
}

void ColumnBuilder::finish_part(const EncodeOptions& options, std::vector<uint8_t>& out) {
  uint32_t integers = 0;
  while (integers < column_.scales.size() && column_.scales[integers] == 0) ++integers;
  if (kind() == ValueKind::kNumeric && integers == rows()) {
    column_.kind = ValueKind::kInteger;
    column_.scales.clear();
  }
  options_ = options;
  encode(out);
}

void ColumnBuilder::clear() {
  column_.words.clear();
  column_.scales.clear();
  column_.codes.clear();
  column_.strings.clear();
  column_.nulls = {};
  column_.opaque = {};
  column_.interning = true;
}

}  // namespace colonnade::codec
