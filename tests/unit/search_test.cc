// A search of compressed strings misses none that has the text, and finds few others.
#include "codec/fsst/search.h"

#include <gtest/gtest.h>

#include "codec/column_reader.h"
#include "shapes.h"
#include "strict_source.h"

namespace colonnade::codec {
namespace {

// Small pages, so that many occurrences cross one.
class PagedSource final : public ByteSource {
 public:
  PagedSource(std::span<const uint8_t> bytes, uint32_t page) : bytes_(bytes), page_(page) {}

  const uint8_t* view(uint32_t offset, uint32_t length) override { return bytes_.view(offset, length); }
  uint32_t bytes_in_place(uint32_t offset) const override { return page_ - offset % page_; }

 private:
  StrictSource bytes_;
  uint32_t page_;
};

std::string lowered(std::string text) {
  for (char& byte : text) byte = byte >= 'A' && byte <= 'Z' ? char(byte + 32) : byte;
  return text;
}

// Words, with some bytes that are too rare for a symbol. One of those is the escape code itself.
std::vector<Cell> sentences(Random& random, uint32_t rare_one_in) {
  std::vector<std::string> words(400);
  for (std::string& word : words) {
    for (size_t length = 2 + random() % 9; length > 0; --length)
      word += char((random() % 8 == 0 ? 'A' : 'a') + random() % 26);
  }
  std::vector<Cell> cells(kVectorRows + 300);
  for (Cell& cell : cells) {
    for (size_t count = random() % 9; count > 0; --count) {
      cell.bytes += words[random() % words.size()];
      if (random() % rare_one_in == 0) cell.bytes.append(1 + random() % 3, char(random() % 4 == 0 ? 255 : random()));
    }
  }
  return cells;
}

struct Counts {
  size_t searched = 0;
  size_t found = 0;
  size_t wrongly_found = 0;
};

void search_all(ColumnReader& reader, std::span<const Cell> cells, const std::string& text, bool ignores_case,
                Counts& counts) {
  fsst::Search search(text, ignores_case);
  for (uint32_t first = 0; first < cells.size(); first += kVectorRows) {
    RowMask found;
    if (!reader.search(first / kVectorRows, search, found)) continue;
    for (uint32_t row = first; row < std::min<size_t>(first + kVectorRows, cells.size()); ++row) {
      const std::string& bytes = cells[row].bytes;
      const bool has_it = (ignores_case ? lowered(bytes).find(lowered(text)) : bytes.find(text)) != std::string::npos;
      ASSERT_TRUE(!has_it || found.test(row - first)) << text << " in " << bytes;
      ++counts.searched;
      counts.found += has_it ? 1 : 0;
      counts.wrongly_found += !has_it && found.test(row - first) ? 1 : 0;
    }
  }
}

TEST(Search, FindsEveryOccurrenceAndLittleElse) {
  constexpr size_t kTexts = 100;
  Random random(1);
  for (const auto& [rare_one_in, page] : {std::pair(3U, 70U), {3U, 8000U}, {50U, 500U}}) {
    const std::vector<Cell> cells = sentences(random, rare_one_in);
    const std::vector<uint8_t> segment = encode_cells(ValueKind::kBytes, cells, {.forced_encoding = EncodingId::kFsst});
    PagedSource source(segment, page);
    ColumnReader reader;
    reader.open(source, 0, segment.size());
    Counts counts;
    for (size_t tried = 0; tried < kTexts;) {
      const std::string& whole = cells[random() % cells.size()].bytes;
      const std::string text = whole.substr(random() % (whole.size() + 1), 2 + random() % (tried % 5 == 0 ? 60 : 8));
      if (text.size() >= fsst::Search::kLeastBytes) search_all(reader, cells, text, ++tried % 3 == 0, counts);
    }
    EXPECT_GT(counts.searched, kTexts * cells.size() * 9 / 10);
    EXPECT_GE(counts.found, kTexts);
    EXPECT_LT(counts.wrongly_found, counts.searched / 100);
  }
}

}  // namespace
}  // namespace colonnade::codec
