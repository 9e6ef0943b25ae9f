#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "codec/byte_source.h"
#include "codec/fsst/search.h"
#include "codec/numeric.h"
#include "codec/segment.h"
#include "codec/value.h"

namespace colonnade::codec {

class DocumentReader;

struct VectorInfo {
  VectorForm form;
  uint16_t rows;
  uint16_t null_count;
  uint8_t scale;
  bool has_opaque;  // Then the form is kBytes, and there are no bounds.
  bool has_bounds;  // False too where all rows are NULL.
  // The exact least and greatest word of the rows that are not NULL. Floats are ordered as in PostgreSQL, with NaN
  // last. Only kWords and kScaled have them: see byte_bounds().
  int64_t min;
  int64_t max;
};

// Of all rows of some vectors.
struct Totals {
  uint32_t nulls = 0;
  std::optional<Int128> sum;  // Of the words of the others, if it is stored and they all have one scale.
};

// Reads one segment in place. Damage throws CorruptData or gives wrong values, and never reads out of bounds.
class ColumnReader {
 public:
  // Opening and get() allocate nothing that grows with the segment. A reader may be opened again on another one.
  ColumnReader();
  ColumnReader(ColumnReader&&) noexcept;
  ColumnReader& operator=(ColumnReader&&) noexcept;
  ~ColumnReader();
  void open(ByteSource& source, uint32_t offset, uint32_t length);
  // The same for a segment that can't be one of documents.
  void open_part(const Region& region);

  // Null unless it is a segment of documents. That reads as one of bytes with no bounds, dictionary or bloom filter,
  // and its extents are those of its remainder.
  DocumentReader* documents() const { return has_documents_ ? documents_.get() : nullptr; }

  ValueKind kind() const { return segment_.header().kind; }
  uint32_t rows() const { return segment_.header().rows; }

  // One row, in near-constant time. The bytes last until the next call on this reader or on its source.
  Value get(uint32_t row) { return has_documents_ ? get_document(row) : segment_.get(row); }

  // A row of a vector is numbered from the vector's start. An output has room for kVectorRows values, and row i goes
  // to out[i] whether all rows are decoded or only the ascending `rows`. NULL rows get a word that is within the
  // vector's bounds and valid as a code, and bytes that are safe to read. Rows that were not asked for may be written
  // too. Even in a damaged segment, integers and scaled numerics are within the bounds, and codes are valid.
  VectorInfo info(uint32_t vector);
  // Of several vectors, as if they had two rows, of which none, one or both are NULL.
  VectorInfo info(uint32_t first_vector, uint32_t count);
  Totals totals(uint32_t first_vector, uint32_t count);
  void decode_nulls(uint32_t vector, RowMask& out);
  void decode_opaque(uint32_t vector, RowMask& out);
  // For every form but kBytes. No row may be listed twice.
  void decode_words(uint32_t vector, int64_t* out);
  void decode_words(uint32_t vector, std::span<const uint16_t> rows, int64_t* out);
  // Whether that is quicker for so many rows than for all.
  bool picks_words(uint32_t vector, size_t rows) { return segment_.vector(vector).integers().gathers(rows); }
  // For bytes and numerics in every form. They last until the next decode_bytes() or open() on this reader, and
  // ByteSource::kSlack bytes after each may be loaded.
  void decode_bytes(uint32_t vector, std::string_view* out);
  void decode_bytes(uint32_t vector, std::span<const uint16_t> rows, std::string_view* out);

  // Sets the rows that are not NULL and whose integer, scaled numeric or code lies in [low, high], working on the
  // encoded form. Clears the others.
  void select_between(uint32_t vector, int64_t low, int64_t high, RowMask& out);

  // Sets the rows that may have the search's text, and clears the others. False unless that is quicker than decoding.
  bool search(uint32_t vector, fsst::Search& search, RowMask& out);
  // The same for the entries of a dictionary_piece().
  bool search_dictionary(uint32_t piece, fsst::Search& search, RowMask& out);

  // 0 where no vector has the form kCodes.
  uint32_t dictionary_size() const;
  // Decoded on first use, and kept until open(). Slack as for decode_bytes().
  std::span<const std::string_view> dictionary();
  // kVectorRows of its entries, or the rest. They last until the next read of the dictionary.
  std::span<const std::string_view> dictionary_piece(uint32_t piece);

  // For ValueKind::kBytes: the least and greatest byte_prefix() of a vector's values.
  std::optional<std::pair<uint64_t, uint64_t>> byte_bounds(uint32_t vector);
  // False only if no row of the segment has exactly this integer or these bytes.
  bool may_contain(int64_t word);
  bool may_contain(std::string_view bytes);

  // Where, in the source, the data of vectors [first, end) lies: offset and length. For prefetching.
  std::pair<uint32_t, uint32_t> extent(uint32_t first, uint32_t end);
  // The same for what all vectors share and a scan reads whole, such as a dictionary.
  std::pair<uint32_t, uint32_t> shared_extent();
  // For people: "dictionary + bit packing".
  std::string_view encoding_name(uint32_t vector);

 private:
  Value get_document(uint32_t row);

  Segment segment_;
  bool has_documents_ = false;
  std::unique_ptr<DocumentReader> documents_;
  ByteBuffer decoded_bytes_;
  std::string encoding_name_;
};

}  // namespace colonnade::codec
