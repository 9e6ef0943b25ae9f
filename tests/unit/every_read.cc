#include "every_read.h"

#include <algorithm>
#include <array>
#include <vector>

#include "codec/column_reader.h"
#include "codec/encoding.h"
#include "fuzz/fuzzer.h"
#include "strict_source.h"

namespace colonnade::codec {
namespace {

constexpr uint32_t kMostVectors = 4;

// Each read is tried even if another has failed.
class Exercise {
 public:
  explicit Exercise(std::span<const uint8_t> segment) : source_(segment) {
    if (!attempt([&] { reader_.open(source_, 0, segment.size()); })) return;
    for (uint32_t vector = 0; vector < std::min<size_t>(kMostVectors, divide_up(reader_.rows(), kVectorRows));
         ++vector) {
      read_vector(vector);
    }
    attempt([&] { std::ranges::for_each(reader_.dictionary(), [](auto entry) { touch(entry, ByteSource::kSlack); }); });
    attempt([&] { return reader_.may_contain(1) && reader_.may_contain("a"); });
    attempt([&] { return reader_.shared_extent(); });
  }

  bool all_succeeded() const { return all_succeeded_; }

 private:
  template <class Read>
  bool attempt(Read read) try {
    read();
    return true;
  } catch (const CorruptData&) {
    all_succeeded_ = false;
    return false;
  }

  template <class Read>
  static void expect_refusal(Read read) try {
    read();
    promise(false);
  } catch (const CorruptData&) {
    return;
  }

  void read_vector(uint32_t vector) {
    VectorInfo info{};
    if (!attempt([&] { info = reader_.info(vector); })) return;
    std::vector<uint16_t> some_rows;
    for (uint32_t row = (info.rows - 1) % 37; row < info.rows; row += 37) some_rows.push_back(row);
    for (const uint16_t row : some_rows) {
      if (!attempt([&] { touch(reader_.get(vector * kVectorRows + row).bytes); })) break;
    }
    for (const auto rows : {std::span<const uint16_t>(some_rows).last(1), {some_rows}, all_rows(info.rows)}) {
      if (!is_word(reader_.kind())) attempt([&] { read_bytes(vector, info, rows); });
      if (info.form != VectorForm::kBytes) attempt([&] { read_words(vector, info, rows); });
    }
    // A damaged kind makes the caller ask for what the vector does not have.
    if (is_word(reader_.kind())) expect_refusal([&] { read_bytes(vector, info, all_rows(info.rows)); });
    if (info.form == VectorForm::kBytes) expect_refusal([&] { read_words(vector, info, all_rows(info.rows)); });
    RowMask mask;
    if (info.form != VectorForm::kBytes) {
      attempt([&] { reader_.select_between(vector, info.min, info.min, mask); });
      attempt([&] { reader_.select_between(vector, info.min / 2 + info.max / 2, INT64_MAX, mask); });
    }
    attempt([&] { reader_.decode_nulls(vector, mask); });
    attempt([&] { reader_.decode_opaque(vector, mask); });
    attempt([&] { return reader_.totals(vector, 1); });
    attempt([&] { return reader_.search(vector, search_, mask); });
    if (reader_.dictionary_size() > 0) attempt([&] { return reader_.search_dictionary(0, search_, mask); });
    attempt([&] { return reader_.byte_bounds(vector); });
    attempt([&] { return reader_.extent(vector, vector + 1); });
    attempt([&] { return reader_.encoding_name(vector); });
  }

  void read_bytes(uint32_t vector, const VectorInfo& info, std::span<const uint16_t> rows) {
    std::array<std::string_view, kVectorRows> bytes;
    rows.size() == info.rows ? reader_.decode_bytes(vector, bytes.data())
                             : reader_.decode_bytes(vector, rows, bytes.data());
    for (const uint16_t row : rows) touch(bytes[row], ByteSource::kSlack);
  }

  void read_words(uint32_t vector, const VectorInfo& info, std::span<const uint16_t> rows) {
    std::array<int64_t, kVectorRows> words;
    rows.size() == info.rows ? reader_.decode_words(vector, words.data())
                             : reader_.decode_words(vector, rows, words.data());
    if (can_hold(Input::kFloats, reader_.kind())) return;
    const bool coded = info.form == VectorForm::kCodes;
    const int64_t greatest = coded ? int64_t{reader_.dictionary_size()} - 1 : info.max;
    for (const uint16_t row : rows) promise(words[row] >= info.min && words[row] <= greatest);
  }

  StrictSource source_;
  ColumnReader reader_;
  fsst::Search search_{"the", true};
  bool all_succeeded_ = true;
};

}  // namespace

bool read_in_every_way(std::span<const uint8_t> segment) { return Exercise(segment).all_succeeded(); }

}  // namespace colonnade::codec
