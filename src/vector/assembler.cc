#include "vector/assembler.h"

#include "vector/scaled.h"

namespace colonnade {
namespace {

template <class T, class Value>
void scatter(Rows rows, T* __restrict out, Value value) {
  if (rows.is_all()) {
    for (uint32_t i = 0; i < rows.size; ++i) out[i] = value(i);
  } else {
    for (uint32_t i = 0; i < rows.size; ++i) out[rows.positions[i]] = value(i);
  }
}

}  // namespace

Vector Assembler::finish(uint32_t size, Arena& arena) {
  const Vector result = pieces_.empty()                ? all_null(type_, size, arena)
                        : pieces_.back().rows.is_all() ? pieces_.back().values
                                                       : join(size, arena);
  pieces_.clear();
  return result;
}

Vector Assembler::join(uint32_t size, Arena& arena) const {
  const uint8_t* nulls = join_flags(&Vector::nulls, 1, size, arena);
  if (std::ranges::all_of(pieces_, [](const Piece& piece) { return piece.values.form == Form::kScaled; })) {
    return join_scaled(nulls, size, arena);
  }
  if (type_.by_value()) {
    auto* words = arena.filled(size, pieces_[0].values.words[0]);
    for (const auto& [rows, values] : pieces_)
      scatter(rows, words, [from = values.words](uint32_t i) { return from[i]; });
    return {.size = size, .words = words, .nulls = nulls};
  }
  auto* bytes = arena.filled(size, arena.copy({}));
  for (const auto& [rows, values] : pieces_) {
    scatter(rows, bytes, [from = as_bytes(values, arena).bytes](uint32_t i) { return from[i]; });
  }
  return {.size = size,
          .form = Form::kBytes,
          .bytes = bytes,
          .nulls = nulls,
          .opaque = join_flags(&Vector::opaque, 0, size, arena)};
}

const uint8_t* Assembler::join_flags(const uint8_t* Vector::* member, uint8_t otherwise, uint32_t size,
                                     Arena& arena) const {
  const auto is_flagged = [member](const Piece& piece) { return piece.values.*member != nullptr; };
  if ((otherwise == 0 || pieces_[0].rows.is_all()) && std::ranges::none_of(pieces_, is_flagged)) return nullptr;
  auto* flags = arena.filled(size, otherwise);
  for (const auto& [rows, values] : pieces_) {
    scatter(rows, flags, [from = values.*member](uint32_t i) { return from == nullptr ? 0 : from[i]; });
  }
  return std::memchr(flags, 1, size) == nullptr ? nullptr : flags;
}

Vector Assembler::join_scaled(const uint8_t* nulls, uint32_t size, Arena& arena) const {
  auto* words = arena.filled<int64_t>(size, 0);
  auto* scales = arena.filled<uint8_t>(size, 0);
  for (const Piece& piece : pieces_) {
    scatter(piece.rows, words, [&](uint32_t i) { return displayed_word(piece.values, i); });
    scatter(piece.rows, scales, [&](uint32_t i) { return piece.values.display_scale(i); });
  }
  return from_mixed_scales(words, scales, nulls, size, arena);
}

}  // namespace colonnade
