// Layout: [Header][offset - floor, packed narrowly][the exceptions' rows: u16][the exceptions' offsets, packed]
// An exception is an offset that doesn't fit the narrow width. Its narrow value is all ones, so that a point read
// seldom has to search the list.
#include <algorithm>
#include <array>

#include "codec/hash.h"
#include "codec/integer/bits.h"
#include "codec/integer/layout.h"
#include "codec/integer/row_list.h"
#include "codec/integer/sorting_network.h"
#include "codec/row_masks.h"

namespace colonnade::codec {
namespace {

struct [[gnu::packed]] Header {
  uint64_t floor;
  uint16_t exceptions;  // At least one.
  uint8_t exception_width;
};

struct Parts {
  Header header;
  Region narrow;
  Region exception_rows;
  Region exception_values;

  explicit Parts(const StoredOffsets& stored)
      : header(stored.data.get<Header>(0)),
        narrow(stored.data.from(sizeof header)),
        exception_rows(narrow.from(packed_bytes(stored.rows, stored.width))),
        exception_values(exception_rows.from(RowList::bytes(header.exceptions))) {
    checked_width(header.exception_width);
  }

  // Calls visit(row, frame(offset)) for each exception.
  template <class Visit>
  void for_each_exception(const kernels::Frame& frame, Visit visit) const {
    std::array<int64_t, kVectorRows> values;
    unpack(exception_values, header.exception_width, header.exceptions, frame, values.data());
    const RowList rows(exception_rows, header.exceptions);
    for (uint32_t index = 0; index < rows.size(); ++index) visit(rows[index], values[index]);
  }
};

// The offsets that are not exceptions.
struct Window {
  uint64_t floor = 0;
  uint32_t width = 0;

  bool contains(uint64_t offset) const { return (offset - floor) >> width == 0; }

  RowMask rows_outside(std::span<const uint64_t> values) const {
    RowMask rows;
    kernels::select_words(reinterpret_cast<const int64_t*>(values.data()), values.size(),
                          static_cast<int64_t>(floor + low_bits(width) + 1), static_cast<int64_t>(floor - 1), rows);
    trim(rows, values.size());
    return rows;
  }
};

size_t bytes_with(const Offsets& offsets, const Window& window, size_t exceptions) {
  return sizeof(Header) + packed_bytes(offsets.values.size(), window.width) + RowList::bytes(exceptions) +
         packed_bytes(exceptions, width_for(offsets.greatest));
}

struct Guess {
  Window window;
  size_t bytes;
};

// Tries windows around more and less of a sorted sample's middle. Nothing if none is narrower than all the offsets.
std::optional<Guess> guess_window(const Offsets& offsets) {
  constexpr size_t kSample = 32;
  const size_t rows = offsets.values.size();
  std::array<uint64_t, kSample> sample;
  for (size_t i = 0; i < kSample; ++i) sample[i] = offsets.values[scattered(i, rows)];
  sort_without_branches(sample);

  std::optional<Guess> best;
  for (const size_t trimmed : {0, 1, 3, 8}) {
    const uint64_t least = sample[trimmed];
    const uint64_t span = sample[kSample - 1 - trimmed] - least;
    const uint32_t width = width_for(span);
    if (width >= width_for(offsets.greatest)) continue;
    const Window window{least - std::min(least, (low_bits(width) - span) / 2), width};
    const size_t outside =
        kSample - std::ranges::count_if(sample, [&](uint64_t value) { return window.contains(value); });
    const size_t bytes = bytes_with(offsets, window, outside * rows / kSample);
    if (!best || bytes < best->bytes) best = {window, bytes};
  }
  return best;
}

class Patched final : public Layout {
 public:
  constexpr Patched()
      : Layout({.id = LayoutId::kPatched, .name = "patched", .handicap = 100, .slow_to_encode = true}) {}

  std::optional<size_t> estimate(const Offsets& offsets, size_t limit) const override {
    const std::optional<Guess> guess = guess_window(offsets);
    if (!guess || bytes_with(offsets, guess->window, 0) > limit) return std::nullopt;
    return bytes_with(offsets, guess->window, count_rows(guess->window.rows_outside(offsets.values)));
  }

  uint32_t encode(const Offsets& offsets, ByteBuffer& out) const override {
    const Window window = guess_window(offsets)->window;
    std::array<uint64_t, kVectorRows> values;
    std::array<uint16_t, kVectorRows> rows;
    size_t exceptions = 0;
    std::ranges::transform(offsets.values, values.begin(), [&](uint64_t offset) { return offset - window.floor; });
    for_each_row(window.rows_outside(offsets.values), [&](uint32_t row) {
      values[row] = low_bits(window.width);
      rows[exceptions++] = row;
    });
    const uint32_t exception_width = width_for(offsets.greatest);
    out.put(Header{window.floor, static_cast<uint16_t>(exceptions), static_cast<uint8_t>(exception_width)});
    pack({values.data(), offsets.values.size()}, window.width, out);
    out.append(rows.data(), RowList::bytes(exceptions));
    for (size_t index = 0; index < exceptions; ++index) values[index] = offsets.values[rows[index]];
    pack({values.data(), exceptions}, exception_width, out);
    return window.width;
  }

  uint64_t get(const StoredOffsets& stored, uint32_t row) const override {
    const Parts parts(stored);
    const uint64_t narrow = packed_at(parts.narrow, stored.width, row);
    if (narrow == low_bits(stored.width)) {
      if (const auto index = RowList(parts.exception_rows, parts.header.exceptions).find(row)) {
        return packed_at(parts.exception_values, parts.header.exception_width, *index);
      }
    }
    return parts.header.floor + narrow;
  }

  void decode(const StoredOffsets& stored, const kernels::Frame& frame, int64_t* out) const override {
    const Parts parts(stored);
    const uint64_t floor = std::min(uint64_t{parts.header.floor}, frame.ceiling);
    unpack(parts.narrow, stored.width, stored.rows, {frame(floor), frame.factor, frame.ceiling - floor}, out);
    parts.for_each_exception(frame, [out](uint32_t row, int64_t value) { out[row] = value; });
  }

  void select(const StoredOffsets& stored, uint64_t low, uint64_t high, RowMask& out) const override {
    const Parts parts(stored);
    const uint64_t floor = parts.header.floor;
    out = {};
    if (high >= floor)
      select_packed(parts.narrow, stored.width, stored.rows, low - std::min(low, floor), high - floor, out);
    parts.for_each_exception({}, [&](uint32_t row, uint64_t offset) {
      out.reset(row);
      out.words[row / 64] |= uint64_t{offset - low <= high - low} << row % 64;
    });
  }
};

constexpr Patched kInstance;

}  // namespace

extern const Layout* const kPatchedLayout = &kInstance;

}  // namespace colonnade::codec
