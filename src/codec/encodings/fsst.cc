// Strings compressed one by one with the segment's symbol table: see fsst/symbol_table.h.
// Stream: where each string's codes end. Payload: the codes.
#include <algorithm>
#include <array>

#include "codec/encoding.h"
#include "codec/encodings/string_ends.h"
#include "codec/fsst/compressor.h"
#include "codec/integer/bits.h"
#include "codec/segment_cache.h"
#include "codec/write/sample.h"

namespace colonnade::codec {
namespace {

// Less text than this does not pay for a symbol table, or for the time to train one.
constexpr size_t kLeastText = 8 << 10;
constexpr size_t kMostTrainingBytes = 24 << 10;
constexpr size_t kMostPieceBytes = 256;

// Pieces of the pool's strings. Where those are distinct, a common value does not crowd out the others.
std::vector<std::string_view> training_sample(const StringPool& strings) {
  const size_t budget = std::clamp<size_t>(strings.total_bytes() / 16, kLeastText / 2, kMostTrainingBytes);
  const size_t piece_bytes = std::clamp<size_t>(strings.total_bytes() / strings.size(), 1, kMostPieceBytes);
  std::vector<std::string_view> sample;
  for (const uint32_t number : scatter(budget / piece_bytes, strings.size())) {
    const std::string_view string = strings[number];
    const size_t piece = number % divide_up(string.size() + 1, kMostPieceBytes);
    sample.push_back(string.substr(piece * kMostPieceBytes, kMostPieceBytes));
  }
  return sample;
}

const fsst::SymbolTable& symbols_of(Segment& segment) {
  SegmentCache& cache = segment.cache();
  if (!cache.has_symbols) {
    if (!cache.symbols) cache.symbols = std::make_unique<fsst::SymbolTable>();
    cache.symbols->read(segment.symbols_region());
    cache.has_symbols = true;
  }
  return *cache.symbols;
}

class Fsst final : public Encoding {
 public:
  constexpr Fsst()
      : Encoding({.id = EncodingId::kFsst,
                  .name = "FSST",
                  .input = Input::kStrings,
                  .form = VectorForm::kBytes,
                  .weight = 1.25}) {}

  bool prepare(EncodeContext& context) const override {
    const StringPool& strings = context.column.strings;
    const bool worthwhile = context.options.effort == Effort::kFull && strings.total_bytes() >= kLeastText;
    if (strings.size() == 0 || !(worthwhile || context.options.forced_encoding)) return false;
    context.compressor = std::make_unique_for_overwrite<fsst::Compressor>();
    fsst::train(training_sample(strings), *context.compressor);
    return true;
  }

  bool encode(const VectorValues& values, EncodeContext& context, VectorDescriptor& descriptor,
              ByteBuffer& out) const override {
    std::array<int64_t, kVectorRows> ends;
    ByteBuffer& codes = context.compressed;
    context.compressor->compress(values.strings(), concatenated(values, context.text), codes, ends.data());
    if (codes.size() > values.string_bytes() && !context.options.forced_encoding) return false;
    descriptor.stream = encode_integers({ends.data(), values.rows()}, context.options, out, Reads::kSeveral);
    out.append(codes.data(), codes.size());
    return true;
  }

  std::string_view bytes_at(Segment& segment, const StoredVector& vector, uint32_t row) const override {
    const fsst::SymbolTable& symbols = symbols_of(segment);
    const ByteRange range = string_range(vector.integers(), row);
    const uint8_t* codes = vector.payload().view(range.begin, range.size);
    uint8_t* out = segment.value_buffer().reset(size_t{fsst::kMaxSymbolBytes} * range.size);
    return as_text(out, symbols.expand(codes, range.size, out));
  }

  // All the codes are expanded in one loop, since a loop for each string would end in a mispredicted branch.
  void decode_bytes(Segment& segment, const StoredVector& vector, ByteBuffer& storage,
                    std::string_view* out) const override {
    const fsst::SymbolTable& symbols = symbols_of(segment);
    const StringEnds ends(vector.integers(), vector.rows);
    const uint8_t* codes = vector.payload().view(0, ends.total());
    uint8_t* text = storage.reset(size_t{fsst::kMaxSymbolBytes} * ends.total());
    const size_t groups = ends.total() / 8 + 1;
    auto* starts = reinterpret_cast<uint32_t*>(segment.value_buffer().reset((sizeof(uint32_t) + 8) * groups));
    auto* lengths = reinterpret_cast<uint8_t*>(starts + groups);
    symbols.expand(codes, ends.total(), text, lengths);

    // Where the text of each eight codes starts.
    const auto sum_of = [lengths](size_t group, uint32_t count) {
      return (load<uint64_t>(lengths + 8 * group) & low_bits(8 * count)) * 0x0101010101010101 >> 56;
    };
    for (uint32_t group = 0, start = 0; group < groups; start += sum_of(group++, 8)) starts[group] = start;
    uint32_t begin = 0;
    for (uint32_t row = 0, rows = vector.rows; row < rows; ++row) {
      const uint32_t end = starts[ends[row] / 8] + sum_of(ends[row] / 8, ends[row] % 8);
      out[row] = as_text(text + begin, end - begin);
      begin = end;
    }
  }

  bool search(Segment& segment, const StoredVector& vector, fsst::Search& search, RowMask& out) const override {
    const fsst::SymbolTable& symbols = symbols_of(segment);
    const Region codes = vector.payload().slice(0, vector.integers().get(vector.rows - 1));
    if (!search.prepare(symbols, codes)) return false;
    out = {};
    uint32_t place = search.find(codes, 0);
    if (place == codes.size()) return true;
    const StringEnds ends(vector.integers(), vector.rows);
    for (uint32_t row = 0; row < vector.rows && place < codes.size(); ++row) {
      if (ends[row] <= place) continue;
      out.set(row);
      place = search.find(codes, ends[row]);
    }
    return true;
  }
};

constexpr Fsst kInstance;

}  // namespace

extern const Encoding* const kFsstEncoding = &kInstance;

}  // namespace colonnade::codec
