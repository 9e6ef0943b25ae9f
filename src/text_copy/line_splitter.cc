#include "text_copy/line_splitter.h"

#include <bit>

#include "vector/simd.h"

namespace colonnade::text_copy {
namespace {

// What follows a backslash in the text format stands for. Empty for a number, a line's end or the end of the data.
std::optional<char> unescaped(char letter) {
  constexpr std::string_view kLetters = "bfnrtv";
  constexpr std::string_view kControls = "\b\f\n\r\t\v";
  if (std::string_view("01234567x.\n\r").find(letter) != std::string_view::npos) return std::nullopt;
  const size_t place = kLetters.find(letter);
  return place == std::string_view::npos ? letter : kControls[place];
}

class Splitter {
 public:
  Splitter(const Dialect& dialect, std::string_view text, Arena& arena)
      : dialect_(dialect),
        text_(text),
        opener_(dialect.is_csv ? dialect.quote : '\\'),
        marks_(arena.filled<uint64_t>(text.size() / 64 + 1, 0)),
        arena_(arena) {
    simd::mark_bytes(text, {dialect.delimiter, '\n', '\r', opener_, dialect.is_csv ? dialect.escape : opener_}, marks_);
    marks_[text.size() / 64] |= uint64_t{1} << text.size() % 64;
  }

  // False if it is not for us. `position()` then means nothing.
  bool split_line(std::span<Fields> columns, uint32_t row);
  size_t position() const { return position_; }
  uint32_t lines_counted() const { return lines_counted_; }

 private:
  // The next byte that may mean something, or the text's end.
  size_t next_mark(size_t from) const {
    size_t word = from / 64;
    if (const uint64_t bits = marks_[word] >> from % 64; bits != 0) [[likely]]
      return from + std::countr_zero(bits);
    while (marks_[++word] == 0) {
    }
    return 64 * word + std::countr_zero(marks_[word]);
  }

  bool ends_field(char byte) const { return byte == dialect_.delimiter || byte == '\n' || byte == '\r'; }
  // These two go on to the field's end.
  bool read_csv_field(bool& has_quotes);
  bool read_escaped_field();
  void keep(std::string_view part);
  void keep_until(size_t end) { keep(text_.substr(position_, end - position_)); }

  const Dialect& dialect_;
  std::string_view text_;
  char opener_;
  uint64_t* marks_;
  Arena& arena_;
  size_t position_ = 0;
  uint32_t lines_counted_ = 0;

  std::string_view value_;  // In the text, until it has a second part.
  char* copies_ = nullptr;  // Where the next copied byte goes.
};

void Splitter::keep(std::string_view part) {
  if (part.empty()) return;
  if (value_.empty()) {
    value_ = part;
    return;
  }
  if (copies_ == nullptr) copies_ = arena_.array<char>(text_.size());
  if (value_.end() != copies_) value_ = {std::exchange(copies_, std::ranges::copy(value_, copies_).out), value_.size()};
  copies_ = std::ranges::copy(part, copies_).out;
  value_ = {value_.data(), value_.size() + part.size()};
}

bool Splitter::read_csv_field(bool& has_quotes) {
  const char counted_end = dialect_.line_end == "\n" ? '\n' : '\r';
  bool is_quoted = false;
  for (size_t mark = next_mark(position_); mark < text_.size(); mark = next_mark(mark + 1)) {
    const char byte = text_[mark];
    if (!is_quoted && ends_field(byte)) {
      keep_until(mark);
      position_ = mark;
      return true;
    }
    if (mark + 1 == text_.size()) break;
    const char next = text_[mark + 1];
    if (is_quoted && byte == dialect_.escape && (next == dialect_.escape || next == dialect_.quote)) {
      keep_until(mark);
      position_ = ++mark;
    } else if (byte == dialect_.quote) {
      keep_until(mark);
      position_ = mark + 1;
      is_quoted = !is_quoted;
      has_quotes = true;
    } else if (byte == counted_end) {
      ++lines_counted_;
    }
  }
  return false;
}

bool Splitter::read_escaped_field() {
  for (size_t mark = next_mark(position_); mark < text_.size(); mark = next_mark(position_)) {
    keep_until(mark);
    position_ = mark;
    if (ends_field(text_[mark])) return true;
    const std::optional<char> byte = mark + 1 < text_.size() ? unescaped(text_[mark + 1]) : std::nullopt;
    if (!byte) break;
    keep(value_.empty() ? arena_.copy({&*byte, 1}) : std::string_view(&*byte, 1));
    position_ = mark + 2;
  }
  return false;
}

bool Splitter::split_line(std::span<Fields> columns, uint32_t row) {
  for (size_t column = 0; column < columns.size(); ++column) {
    const size_t start = position_;
    const size_t mark = next_mark(start);
    if (mark >= text_.size()) return false;
    std::string_view value(text_.data() + start, mark - start);
    bool has_quotes = false;
    if (ends_field(text_[mark])) [[likely]] {
      position_ = mark;
    } else {
      value_ = value.substr(0, 0);
      if (!(dialect_.is_csv ? read_csv_field(has_quotes) : read_escaped_field())) return false;
      value = value_;
    }
    const Dialect::Column& options = dialect_.columns[column];
    const std::string_view written =
        dialect_.is_csv ? value : std::string_view(text_.data() + start, position_ - start);
    const bool is_null =
        written == dialect_.null_text && (has_quotes ? options.has_quoted_nulls : !options.is_never_null);
    columns[column].values[row] = is_null ? value.substr(0, 0) : value;
    columns[column].nulls[row] = is_null ? 1 : 0;
    columns[column].has_nulls |= is_null;
    if (column + 1 < columns.size() && text_[position_++] != dialect_.delimiter) return false;
  }
  if (!text_.substr(position_).starts_with(dialect_.line_end)) return false;
  position_ += dialect_.line_end.size();
  ++lines_counted_;
  return true;
}

}  // namespace

Lines split_lines(const Dialect& dialect, std::string_view text, uint32_t most_lines, Arena& arena) {
  const size_t width = dialect.columns.size();
  most_lines = std::min<size_t>(most_lines, text.size() / width + 1);
  Lines lines{
      0, {arena.array<Fields>(width), width}, arena.array<uint32_t>(most_lines), arena.array<uint32_t>(most_lines)};
  for (Fields& fields : lines.columns)
    fields = {arena.array<std::string_view>(most_lines), arena.array<uint8_t>(most_lines), false};
  for (Splitter splitter(dialect, text, arena);
       lines.count < most_lines && splitter.split_line(lines.columns, lines.count); ++lines.count) {
    lines.ends[lines.count] = splitter.position();
    lines.numbers[lines.count] = splitter.lines_counted();
  }
  return lines;
}

}  // namespace colonnade::text_copy
