// Identifiers such as "order-000123.pdf": the same prefix and suffix around a decimal number.
// Parameter: the least number of digits, to which zeros pad. Stream: the numbers.
// Payload: [the prefix's length: u8][the suffix's length: u8][prefix][suffix]
#include <algorithm>
#include <array>
#include <bit>

#include "codec/encoding.h"

namespace colonnade::codec {
namespace {

constexpr size_t kMaxDigits = 18;
constexpr size_t kMaxAffix = UINT8_MAX;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

struct Affixes {
  std::string_view prefix;
  std::string_view suffix;
};

// What two different strings have in common around the digits in which they differ.
Affixes affixes_of(std::string_view one, std::string_view other) {
  size_t prefix = std::ranges::mismatch(one, other).in1 - one.begin();
  while (prefix != 0 && is_digit(one[prefix - 1])) --prefix;
  size_t number_end = prefix;
  while (number_end != one.size() && is_digit(one[number_end])) ++number_end;
  return {one.substr(0, prefix), one.substr(number_end)};
}

std::optional<Affixes> guess_affixes(const VectorValues& values) {
  std::optional<std::string_view> first;
  for (uint32_t row = 0; row < values.rows(); ++row) {
    if (values.nulls().test(row)) continue;
    const std::string_view string = values.strings()[row];
    if (!first) first = string;
    if (string != *first) return affixes_of(*first, string);
  }
  return std::nullopt;
}

// The text is no shorter than the affix. Both have slack, so short ones are compared as words.
inline bool starts_with(std::string_view text, std::string_view affix) {
  if (affix.size() > sizeof(uint64_t)) return text.starts_with(affix);
  return ((load<uint64_t>(text.data()) ^ load<uint64_t>(affix.data())) & low_bits(8 * affix.size())) == 0;
}

// Takes the numbers out of strings, and finds the padding that would put them back.
class NumberParser {
 public:
  explicit NumberParser(const Affixes& affixes) : affixes_(affixes) {}

  std::optional<int64_t> parse(std::string_view string) {
    const size_t digits = string.size() - affixes_.prefix.size() - affixes_.suffix.size();
    if (digits == 0 || digits > kMaxDigits) return std::nullopt;
    const std::string_view text = string.substr(affixes_.prefix.size(), digits);
    const std::string_view rest = string.substr(affixes_.prefix.size() + digits);
    if (!starts_with(string, affixes_.prefix) || !starts_with(rest, affixes_.suffix)) return std::nullopt;
    int64_t number = 0;
    for (const char digit : text) {
      if (!is_digit(digit)) return std::nullopt;
      number = 10 * number + (digit - '0');
    }
    shortest_ = std::min(shortest_, digits);
    if (text.front() == '0') longest_padded_ = std::max(longest_padded_, digits);
    return number;
  }

  std::optional<size_t> padding() const {
    return longest_padded_ <= shortest_ ? std::optional(longest_padded_) : std::nullopt;
  }

 private:
  Affixes affixes_;
  size_t shortest_ = kMaxDigits;
  size_t longest_padded_ = 0;
};

// The eight digits of a number below 10^8, a byte each, the first in the lowest. Each step divides all parts at once.
uint64_t spread_digits(uint64_t number) {
  uint64_t parts = number / 10000 | number % 10000 << 32;
  const uint64_t hundreds = parts * 10486 >> 20 & 0x0000007F0000007F;
  parts = hundreds | (parts - 100 * hundreds) << 16;
  const uint64_t tens = parts * 103 >> 10 & 0x000F000F000F000F;
  return tens | (parts - 10 * tens) << 8;
}

// Prints at least one digit, and at least `padding`. Returns their end, and stores up to seven bytes past it.
char* print_digits(uint64_t number, size_t padding, char* out) {
  constexpr uint64_t kEightDigits = 100'000'000;
  if (number >= kEightDigits || padding > 8) {
    out = print_digits(number / kEightDigits, std::max<size_t>(padding, 8) - 8, out);
    number %= kEightDigits;
    padding = 8;
  }
  const uint64_t digits = spread_digits(number);
  const size_t zeros = std::min<size_t>(std::countr_zero(digits | uint64_t{1} << 56) / 8, 8 - padding);
  store(out, (digits | '0' * uint64_t{0x0101010101010101}) >> 8 * zeros);
  return out + 8 - zeros;
}

class NumberPrinter {
 public:
  explicit NumberPrinter(const StoredVector& vector) : padding_(vector.descriptor.parameter) {
    require(padding_ <= kMaxDigits, "numbers have an impossible padding");
    const auto sizes = vector.payload().get<std::array<uint8_t, 2>>(0);
    prefix_size_ = sizes[0];
    suffix_size_ = sizes[1];
    copy(vector.payload().view(sizeof sizes, prefix_size_ + suffix_size_), prefix_size_ + suffix_size_,
         affixes_.data());
  }

  size_t max_size() const { return prefix_size_ + kMaxPrinted + suffix_size_; }

  // `out` has room for max_size() and slack.
  std::string_view print(uint64_t number, uint8_t* out) const {
    char* const start = reinterpret_cast<char*>(out);
    char* const end = print_digits(number, padding_, copy(affixes_.data(), prefix_size_, start));
    return {start, copy(&affixes_[prefix_size_], suffix_size_, end)};
  }

 private:
  static constexpr size_t kMaxPrinted = 20;
  static constexpr size_t kStep = 16;

  // In whole steps, which may run into the slack on both sides.
  static char* copy(const void* from, size_t size, char* to) {
    for (size_t done = 0; done < size; done += kStep)
      std::memcpy(to + done, static_cast<const char*>(from) + done, kStep);
    return to + size;
  }

  size_t padding_;
  size_t prefix_size_;
  size_t suffix_size_;
  std::array<char, 2 * kMaxAffix + kStep> affixes_;
};

class Numbered final : public Encoding {
 public:
  constexpr Numbered()
      : Encoding({.id = EncodingId::kNumbered,
                  .name = "numbered",
                  .input = Input::kStrings,
                  .form = VectorForm::kBytes,
                  .weight = 1.2}) {}

  bool encode(const VectorValues& values, EncodeContext& context, VectorDescriptor& descriptor,
              ByteBuffer& out) const override {
    const std::optional<Affixes> affixes = guess_affixes(values);
    if (!affixes || affixes->prefix.size() > kMaxAffix || affixes->suffix.size() > kMaxAffix) return false;
    NumberParser parser(*affixes);
    std::array<int64_t, kVectorRows> numbers;
    for (uint32_t row = 0; row < values.rows(); ++row) {
      if (values.nulls().test(row)) continue;
      const std::optional<int64_t> number = parser.parse(values.strings()[row]);
      if (!number) return false;
      numbers[row] = *number;
    }
    if (!parser.padding()) return false;
    fill_gaps({numbers.data(), values.rows()}, values.nulls());

    descriptor.parameter = *parser.padding();
    descriptor.stream = encode_integers({numbers.data(), values.rows()}, context.options, out);
    out.put<uint8_t>(affixes->prefix.size());
    out.put<uint8_t>(affixes->suffix.size());
    out.append(affixes->prefix);
    out.append(affixes->suffix);
    return true;
  }

  std::string_view bytes_at(Segment& segment, const StoredVector& vector, uint32_t row) const override {
    const NumberPrinter printer(vector);
    return printer.print(vector.integers().get(row), segment.value_buffer().reset(printer.max_size()));
  }

  void decode_bytes(Segment& segment, const StoredVector& vector, ByteBuffer& storage,
                    std::string_view* out) const override {
    gather_bytes(segment, vector, all_rows(vector.rows), storage, out);
  }

  void gather_bytes(Segment& /*segment*/, const StoredVector& vector, std::span<const uint16_t> rows,
                    ByteBuffer& storage, std::string_view* out) const override {
    const NumberPrinter printer(vector);
    std::array<int64_t, kVectorRows> numbers;
    vector.integers().gather(rows, numbers.data());
    uint8_t* next = storage.reset(rows.size() * printer.max_size());
    for (const uint16_t row : rows) {
      out[row] = printer.print(numbers[row], next);
      next += out[row].size();
    }
  }
};

constexpr Numbered kInstance;

}  // namespace

extern const Encoding* const kNumberedEncoding = &kInstance;

}  // namespace colonnade::codec
