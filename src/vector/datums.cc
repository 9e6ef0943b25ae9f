#include "vector/datums.h"

#include "pg/boundary.h"
#include "vector/datum_parts.h"
#include "vector/scaled.h"
#include "vector/shared_values.h"

extern "C" {
#include "access/detoast.h"
#include "varatt.h"
}

namespace colonnade {
namespace {

// Aligned and followed by a zero, which a cstring needs.
char* copy_after_header(std::string_view bytes, size_t header, Arena& arena) {
  char* place = arena.allocate(header + bytes.size() + 1, MAXIMUM_ALIGNOF);
  std::ranges::copy(bytes, place + header);
  place[header + bytes.size()] = '\0';
  return place;
}

Datum to_varlena(std::string_view bytes, Arena& arena) {
  char* place = copy_after_header(bytes, VARHDRSZ, arena);
  SET_VARSIZE(place, VARHDRSZ + bytes.size());
  return PointerGetDatum(place);
}

int64_t to_word(Datum value, const ValueType& type) {
  return type.is_float4() ? widen_float(static_cast<int64_t>(value)) : word_of(value, type.length);
}

// Server-style.
std::string_view copy_detoasted(varlena* value, Arena& arena) {
  varlena* plain = detoast_attr(value);
  const std::string_view copy = arena.copy(payload_of(plain));
  if (plain != value) pfree(plain);
  return copy;
}

}  // namespace

Datum to_datum(const Vector& vector, size_t row, const ValueType& type, Arena& arena) {
  if (type.is_float4()) return static_cast<Datum>(narrow_float(vector.words[row]));
  if (type.by_value()) return static_cast<Datum>(vector.words[row]);
  if (vector.form == Form::kScaled) return to_varlena(numeric_bytes(vector, row, arena), arena);
  if (type.length == -1 && !vector.is_opaque(row)) return to_varlena(vector.bytes_at(row), arena);
  return PointerGetDatum(copy_after_header(vector.bytes_at(row), 0, arena));
}

const Datum* to_datums(const Vector& vector, const ValueType& type, Arena& arena) {
  if (type.by_value() && !type.is_float4()) return reinterpret_cast<const Datum*>(vector.words);
  if (vector.constant) return arena.filled(vector.size, vector.is_null(0) ? 0 : to_datum(vector, 0, type, arena));
  auto* datums = arena.array<Datum>(vector.size);
  SharedValues<Datum> copies;
  for (uint32_t row = 0; row < vector.size; ++row) {
    const auto copy = [&] { return to_datum(vector, row, type, arena); };
    datums[row] = vector.is_null(row) ? 0 : vector.bytes == nullptr ? copy() : copies.of(vector.bytes_at(row), copy);
  }
  return datums;
}

size_t expanded_size(std::string_view opaque) {
  alignas(MAXIMUM_ALIGNOF) char header[TOAST_POINTER_SIZE] = {};
  opaque.copy(header, sizeof header);
  return toast_raw_datum_size(PointerGetDatum(header));
}

bool is_heavy(const Vector& vector) {
  for (uint32_t row = 0; vector.opaque != nullptr && row < vector.size; ++row) {
    if (vector.is_opaque(row) && !vector.is_null(row) && expanded_size(vector.bytes[row]) > kHeavyValue) return true;
  }
  return false;
}

Vector expand(const Vector& vector, const ValueType& type, Arena& arena) {
  if (vector.opaque == nullptr) return vector;
  Vector result = vector;
  result.opaque = nullptr;
  if (vector.constant && vector.size > 1) {
    result = vector;
    result.size = 1;
    return repeat(expand(result, type, arena), vector.size, arena);
  }
  auto* bytes = arena.array<std::string_view>(vector.size);
  result.bytes = bytes;
  pg_call([&] {
    for (uint32_t row = 0; row < vector.size; ++row) {
      bytes[row] = vector.bytes[row];
      if (!vector.is_opaque(row) || vector.is_null(row)) continue;
      CHECK_FOR_INTERRUPTS();
      bytes[row] = copy_detoasted(reinterpret_cast<varlena*>(to_datum(vector, row, type, arena)), arena);
    }
  });
  return result;
}

VectorBuilder::VectorBuilder(const ValueType& type, uint32_t capacity, Arena& arena)
    : type_(type), capacity_(capacity), arena_(&arena) {
  if (type.by_value()) {
    words_ = arena.array<int64_t>(capacity);
  } else {
    bytes_ = arena.array<std::string_view>(capacity);
  }
}

void VectorBuilder::flag(uint8_t*& flags) {
  if (flags == nullptr) flags = arena_->filled<uint8_t>(capacity_, 0);
  flags[size_] = 1;
}

size_t VectorBuilder::append(Datum value, bool is_null) {
  size_t expansion = 0;
  if (is_null) flag(nulls_);
  if (type_.by_value()) {
    words_[size_] = is_null ? 0 : to_word(value, type_);
  } else if (is_null) {
    bytes_[size_] = arena_->copy({});
  } else if (type_.length == -1) {
    expansion = append_varlena(value);
  } else {
    const char* data = DatumGetPointer(value);
    bytes_[size_] = arena_->copy({data, type_.length > 0 ? type_.length : std::strlen(data)});
  }
  ++size_;
  return expansion;
}

size_t VectorBuilder::append_varlena(Datum value) {
  auto* image = reinterpret_cast<varlena*>(DatumGetPointer(value));
  if (VARATT_IS_EXTERNAL_ONDISK(image) || VARATT_IS_COMPRESSED(image)) {
    flag(opaque_);
    bytes_[size_] = arena_->copy({reinterpret_cast<const char*>(image), VARSIZE_ANY(image)});
    return toast_raw_datum_size(value);
  }
  // The other external values point into memory that is not ours.
  bytes_[size_] = VARATT_IS_EXTERNAL(image) ? copy_detoasted(image, *arena_) : arena_->copy(payload_of(image));
  return 0;
}

Vector VectorBuilder::finish() {
  Vector vector = type_.by_value() ? Vector::of_words(words_, size_) : Vector::of_bytes(bytes_, size_);
  vector.nulls = nulls_;
  vector.opaque = opaque_;
  return type_.physical == PhysicalType::kNumeric ? scaled_if_possible(vector, *arena_) : vector;
}

Vector from_datum(Datum value, bool is_null, const ValueType& type, Arena& arena) {
  VectorBuilder builder(type, 1, arena);
  pg_call([&] { builder.append(value, is_null); });
  return expand(builder.finish(), type, arena);
}

}  // namespace colonnade
