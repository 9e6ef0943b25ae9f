// Between vectors and PostgreSQL's Datums.
#pragma once

#include "vector/vector.h"

namespace colonnade {

// A batch's toasted values expand to about this many bytes at most, and so does what an expression makes of a batch,
// unless it has only one row.
inline constexpr size_t kExpansionBudget = size_t{4} << 20;
// A batch is heavy if one of its values expands to more than this.
inline constexpr size_t kHeavyValue = size_t{64} << 10;

// The value of a row that is not NULL. An opaque value stays toasted. Raises no server error.
Datum to_datum(const Vector& vector, size_t row, const ValueType& type, Arena& arena);
// The same for all rows. What a NULL row gets means nothing.
const Datum* to_datums(const Vector& vector, const ValueType& type, Arena& arena);

// The bytes that an opaque value stands for.
size_t expanded_size(std::string_view opaque);
// The same for any row of a vector of bytes or codes.
inline size_t expanded_size(const Vector& vector, size_t row) {
  return vector.is_null(row)     ? 0
         : vector.is_opaque(row) ? expanded_size(vector.bytes[row])
                                 : vector.bytes_at(row).size();
}
bool is_heavy(const Vector& vector);
// Detoasts the opaque values.
Vector expand(const Vector& vector, const ValueType& type, Arena& arena);

// Makes a vector of copies of Datums. Server-style.
class VectorBuilder {
 public:
  VectorBuilder(const ValueType& type, uint32_t capacity, Arena& arena);

  // Returns what the value expands to, if it is toasted.
  size_t append(Datum value, bool is_null);
  Vector finish();

 private:
  size_t append_varlena(Datum value);
  void flag(uint8_t*& flags);

  ValueType type_;
  uint32_t capacity_;
  uint32_t size_ = 0;
  Arena* arena_;
  int64_t* words_ = nullptr;
  std::string_view* bytes_ = nullptr;
  uint8_t* nulls_ = nullptr;
  uint8_t* opaque_ = nullptr;
};

// A vector of one row, detoasted.
Vector from_datum(Datum value, bool is_null, const ValueType& type, Arena& arena);

// A short-lived memory context for what PostgreSQL's functions allocate.
class ScratchContext {
 public:
  // A child of the current context, which must outlive this object.
  ScratchContext() = default;

  // Runs server-style `work` in the context, and then empties it. For use inside pg_call().
  template <class Work>
  void run(Work work) {
    if (context_ == nullptr) context_ = AllocSetContextCreate(parent_, "colonnade scratch", ALLOCSET_DEFAULT_SIZES);
    MemoryContext outer = MemoryContextSwitchTo(context_);
    work();
    MemoryContextSwitchTo(outer);
    MemoryContextReset(context_);
  }

 private:
  MemoryContext parent_ = CurrentMemoryContext;
  MemoryContext context_ = nullptr;
};

}  // namespace colonnade
