#include "rollup/partial.h"

#include "pg/boundary.h"
#include "storage/group_format.h"
#include "storage/value_check.h"
#include "storage/vector_decoder.h"
#include "vector/assembler.h"
#include "vector/datum_parts.h"
#include "vector/scaled.h"

namespace colonnade::rollup {
namespace {

void require(bool holds) {
  if (!holds) throw codec::CorruptData("One of its rollups is damaged.");
}

}  // namespace

const uint8_t* Partial::view(uint32_t offset, uint32_t length) {
  require(uint64_t{offset} + length <= bytes_.size());
  return bytes_.data() + offset;
}

bool Partial::load(uint32_t offset, uint32_t length) {
  view(offset, length);
  return pg_call([&] { return read_partial(index_, entry_, offset, {bytes_.data() + offset, length}); });
}

bool Partial::open_column(uint32_t start, int column, uint32_t rows, codec::ColumnReader& reader) {
  std::array<uint32_t, 2> bounds;
  const uint32_t place = start + (storage::kHiddenSegments + column) * sizeof(uint32_t);
  std::memcpy(bounds.data(), view(place, sizeof bounds), sizeof bounds);
  if (!load(start + bounds[0], bounds[1] - bounds[0])) return false;
  reader.open(*this, start + bounds[0], bounds[1] - bounds[0]);
  require(reader.rows() == rows);
  return true;
}

bool Partial::open(Relation index, const Entry& entry, std::span<const int> parts) {
  require(entry.bytes <= kMostPartialBytes && entry.cells <= entry.rows);
  index_ = index;
  entry_ = entry;
  replaced_.clear();
  replacements_.reset();
  bytes_.clear();
  bytes_.extend(entry.bytes);
  return load(0, storage::offsets_bytes(std::ranges::max(parts) + 1)) &&
         std::ranges::all_of(parts, [this](int part) { return open_column(0, part, entry_.cells, parts_[part]); });
}

bool Partial::open_row_cells() {
  if (!load(entry_.cell_bytes, storage::offsets_bytes(1)) ||
      !open_column(entry_.cell_bytes, 0, entry_.rows, row_cells_))
    return false;
  require(row_cells_.kind() == codec::ValueKind::kInteger);
  return true;
}

void Partial::replace(int part, const ValueType& type, uint32_t piece, Rows cells, const Vector& values) {
  const Vector before = this->values(part, type, piece, replacements_);
  Assembler after(type);
  after.add(Rows::all(before.size), before);
  after.add(cells, values);
  replaced_[{part, piece}] = copy_of(after.finish(before.size, replacements_), replacements_);
}

Vector Partial::values(int part, const ValueType& type, uint32_t piece, Arena& arena) {
  if (const auto found = replaced_.find({part, piece}); found != replaced_.end()) return found->second;
  codec::ColumnReader& reader = parts_[part];
  const codec::VectorInfo info = reader.info(piece);
  if (info.null_count == info.rows) return all_null(type, info.rows, arena);
  require(type.by_value() == (info.form == codec::VectorForm::kWords) && !info.has_opaque);
  const bool is_scaled = info.form == codec::VectorForm::kScaled && type.physical == PhysicalType::kNumeric;
  Vector values = storage::decode_vector(reader, piece, Rows::all(info.rows), type.by_value() || is_scaled, arena);
  if (is_scaled) values.form = Form::kScaled;
  if (is_scaled) values.scale = info.scale;
  if (type.physical == PhysicalType::kFloat) values.bounded = false;
  if (type.is_float4()) {
    auto* words = arena.array<int64_t>(values.size);
    std::transform(values.words, values.words + values.size, words, widen_float);
    values.words = words;
  }
  for (uint32_t row = 0; !type.by_value() && type.length > 0 && row < values.size; ++row) {
    if (!values.is_null(row)) storage::check_fixed_length(values.bytes[row], type.length);
  }
  if (values.form != Form::kBytes) return values;
  return copy_of(type.physical == PhysicalType::kNumeric ? scaled_if_possible(values, arena) : values, arena);
}

}  // namespace colonnade::rollup
