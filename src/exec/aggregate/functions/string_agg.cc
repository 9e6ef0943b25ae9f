// string_agg with a constant separator, in the order of the rows.

#include <cstring>

#include "exec/aggregate/aggregate_function.h"

extern "C" {
#include "utils/fmgroids.h"
#include "varatt.h"
}

namespace colonnade::exec {
namespace {

// A state has the values with the separator between them.
class Concatenation final : public Accumulator {
 public:
  explicit Concatenation(const Setting& setting) : separator_(constants_.copy(setting.separator)) {}

  void grow(uint32_t groups) override { texts_.pad(groups, {}); }

  void clear() override {
    texts_.clear();
    contents_.reset();
  }

  size_t bytes() const override { return texts_.bytes() + contents_.bytes(); }
  bool merges_exactly() const override { return false; }

  void add(const Vector& values, Groups groups, Arena& arena) override {
    const std::string_view* bytes = without_codes(values, arena).bytes;
    const std::string_view separator = separator_;
    for (uint32_t row = 0; row < groups.size; ++row) {
      Text& text = texts_[groups[row]];
      const size_t size = text.size + separator.size() + bytes[row].size();
      if (size + kWord > text.capacity) [[unlikely]]
        reserve(text, size);
      append(append(text.data + text.size, separator), bytes[row]);
      text.size = size;
    }
  }

  Vector states(std::span<const uint32_t> groups, Arena& arena) override {
    auto* bytes = arena.array<std::string_view>(groups.size());
    auto* nulls = arena.array<uint8_t>(groups.size());
    for (size_t i = 0; i < groups.size(); ++i) {
      const Text& text = texts_[groups[i]];
      nulls[i] = text.data == nullptr ? 1 : 0;
      bytes[i] = text.data == nullptr ? separator_ : std::string_view(text.data, text.size).substr(separator_.size());
    }
    return with_nulls(Vector::of_bytes(bytes, groups.size()), nulls, arena);
  }

 private:
  static constexpr size_t kWord = 16;

  // The first value has a separator before it too.
  struct Text {
    char* data = nullptr;
    uint32_t size = 0;
    uint32_t capacity = 0;
  };

  // Short pieces are copied as one word, which needs no call.
  static char* append(char* out, std::string_view piece) {
    piece.size() <= kWord ? std::memcpy(out, piece.data(), kWord) : std::memcpy(out, piece.data(), piece.size());
    return out + piece.size();
  }

  void reserve(Text& text, size_t size) {
    if (size >= MaxAllocSize - VARHDRSZ)
      throw Error{ERRCODE_PROGRAM_LIMIT_EXCEEDED, "the result of string_agg is too long"};
    text.capacity = std::min(std::max<size_t>(size + kWord, size_t{2} * text.capacity), MaxAllocSize + kWord);
    char* data = contents_.allocate(text.capacity, 1);
    std::copy_n(std::exchange(text.data, data), text.size, data);
  }

  Arena constants_;
  std::string_view separator_;
  GrowingArray<Text> texts_;
  Arena contents_;
};

AggregateResult start(const AggregateCall& call, Accumulators& accumulators) {
  const Const* separator = castNode(Const, call.arguments[1]);
  AccumulatorKind kind{make_accumulator<Concatenation>};
  if (!separator->constisnull) {
    const varlena* bytes = pg_call([&] { return PG_DETOAST_DATUM_PACKED(separator->constvalue); });
    kind.separator = {VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes)};
  }
  return accumulators.states(kind, call.argument);
}

}  // namespace

std::optional<AggregateFunction> find_string_aggregate(const AggregateCall& call) {
  const Oid step = call.transition_function;
  if (step != F_STRING_AGG_TRANSFN && step != F_BYTEA_STRING_AGG_TRANSFN) return std::nullopt;
  if (!IsA(items<TargetEntry>(call.node->args)[1]->expr, Const)) return std::nullopt;
  return {{.start = start, .hazard = Hazard::kHugeValues, .keeps = AggregateFunction::Keeps::kText}};
}

}  // namespace colonnade::exec
