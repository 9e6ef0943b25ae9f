#include "codec/column_reader.h"

#include "codec/bloom_filter.h"
#include "codec/dictionary_reader.h"
#include "codec/document/document_reader.h"
#include "codec/encoding.h"
#include "codec/hash.h"
#include "codec/row_masks.h"

namespace colonnade::codec {
namespace {

void read_mask(const Region& stored, uint32_t rows, RowMask& out) {
  std::memcpy(out.words.data(), stored.view(0, mask_bytes(rows)), mask_bytes(rows));
  trim(out, rows);
}

const StoredVector& vector_with_words(Segment& segment, uint32_t index, bool has_documents) {
  const StoredVector& vector = segment.vector(index);
  require(!has_documents && vector.encoding->traits().form != VectorForm::kBytes,
          "a vector has bytes where words were expected");
  return vector;
}

// The callers' row numbers come from other columns, which a damaged one may not match.
void check_rows(const StoredVector& vector, std::span<const uint16_t> rows) {
  require(rows.empty() || rows.back() < vector.rows, "a column segment has too few rows");
}

std::pair<uint32_t, uint32_t> to_extent(const Region& region) { return {region.offset(), region.size()}; }

}  // namespace

ColumnReader::ColumnReader() = default;
ColumnReader::ColumnReader(ColumnReader&&) noexcept = default;
ColumnReader& ColumnReader::operator=(ColumnReader&&) noexcept = default;
ColumnReader::~ColumnReader() = default;

void ColumnReader::open(ByteSource& source, uint32_t offset, uint32_t length) {
  const Region region(source, offset, length);
  if (region.get<uint8_t>(offsetof(DocumentHeader, kind)) != kDocumentKind) return open_part(region);
  if (!documents_) documents_ = std::make_unique<DocumentReader>();
  has_documents_ = false;
  documents_->open(region);
  segment_.open(documents_->remainder_region());
  has_documents_ = true;
}

void ColumnReader::open_part(const Region& region) {
  has_documents_ = false;
  segment_.open(region);
}

Value ColumnReader::get_document(uint32_t row) { return documents_->get(row); }

VectorInfo ColumnReader::info(uint32_t vector) {
  const StoredVector& stored = segment_.vector(vector);
  const VectorDescriptor& descriptor = stored.descriptor;
  const VectorForm form = has_documents_ ? VectorForm::kBytes : stored.encoding->traits().form;
  const bool ordered = form == VectorForm::kWords || form == VectorForm::kScaled;
  const uint8_t scale = form == VectorForm::kScaled ? descriptor.parameter : 0;
  const bool is_float = can_hold(Input::kFloats, kind());
  require(scale <= kMaxScale && (!ordered || is_float || descriptor.min <= descriptor.max) &&
              (!descriptor.has_opaque || form == VectorForm::kBytes) &&
              (form != VectorForm::kCodes || dictionary_size() != 0),
          "a vector's descriptor contradicts itself");
  return {.form = form,
          .rows = static_cast<uint16_t>(stored.rows),
          .null_count = descriptor.null_count,
          .scale = scale,
          .has_opaque = descriptor.has_opaque != 0,
          .has_bounds = ordered && descriptor.null_count != stored.rows,
          .min = ordered ? descriptor.min : 0,
          .max = ordered ? descriptor.max : 0};
}

VectorInfo ColumnReader::info(uint32_t first_vector, uint32_t count) {
  VectorInfo all = info(first_vector);
  all.has_bounds = all.has_bounds && !can_hold(Input::kFloats, kind());  // Their words are not in their order.
  bool has_nulls = false;
  bool has_values = false;
  const Region stored = segment_.descriptors(first_vector, count);
  const uint8_t* bytes = stored.view(0, stored.size());
  const auto first = load<VectorDescriptor>(bytes);
  for (uint32_t i = 0; i < count; ++i) {
    const auto one = load<VectorDescriptor>(bytes + i * sizeof first);
    const bool is_all_null = one.null_count >= std::min(kVectorRows, rows() - (first_vector + i) * kVectorRows);
    has_nulls = has_nulls || one.null_count > 0;
    has_values = has_values || !is_all_null;
    all.has_opaque = all.has_opaque || one.has_opaque != 0;
    if (one.encoding != first.encoding || one.parameter != first.parameter) {
      all.has_bounds = all.has_bounds && kind() == ValueKind::kInteger;
      if (kind() != ValueKind::kInteger) all.form = VectorForm::kBytes;
    }
    if (is_all_null) continue;
    all.has_bounds = all.has_bounds && one.min <= one.max;  // The vector's own reading will report it.
    all.min = std::min(all.min, one.min);
    all.max = std::max(all.max, one.max);
  }
  all.rows = 2;
  all.null_count = (has_nulls ? 1 : 0) + (has_values ? 0 : 1);
  return all;
}

Totals ColumnReader::totals(uint32_t first_vector, uint32_t count) {
  const size_t width = segment_.header().sum_bytes;
  const Region stored = segment_.descriptors(first_vector, count);
  const uint8_t* bytes = stored.view(0, stored.size());
  const uint8_t scale = load<VectorDescriptor>(bytes).parameter;
  bool has_sum = width > 0;
  Totals totals;
  Int128 sum = 0;
  for (uint32_t i = 0; i < count; ++i) {
    const auto one = load<VectorDescriptor>(bytes + i * sizeof(VectorDescriptor));
    const uint32_t all = std::min(kVectorRows, rows() - (first_vector + i) * kVectorRows);
    require(one.null_count <= all, "a vector has more NULLs than rows");
    totals.nulls += one.null_count;
    sum += Int128{one.min} * (all - one.null_count);
    has_sum = has_sum &&
              (kind() == ValueKind::kInteger || (one.encoding == EncodingId::kScaledNumeric && one.parameter == scale));
  }
  if (!has_sum) return totals;
  bytes = segment_.sums_region().view(first_vector * width, count * width);
  for (uint32_t i = 0; i < count; ++i) sum += load<Int128>(bytes + i * width) & ((Int128{1} << 8 * width) - 1);
  totals.sum = sum;
  return totals;
}

void ColumnReader::decode_nulls(uint32_t vector, RowMask& out) {
  const StoredVector& stored = segment_.vector(vector);
  if (has_null_mask(stored.descriptor.null_count, stored.rows)) return read_mask(stored.data, stored.rows, out);
  out.words.fill(UINT64_MAX);
  trim(out, stored.descriptor.null_count);
}

void ColumnReader::decode_opaque(uint32_t vector, RowMask& out) {
  const StoredVector& stored = segment_.vector(vector);
  if (stored.descriptor.has_opaque) return read_mask(stored.opaque_mask(), stored.rows, out);
  out = {};
}

void ColumnReader::decode_words(uint32_t vector, int64_t* out) {
  const StoredVector& stored = vector_with_words(segment_, vector, has_documents_);
  stored.encoding->decode_words(segment_, stored, out);
}

void ColumnReader::decode_words(uint32_t vector, std::span<const uint16_t> rows, int64_t* out) {
  const StoredVector& stored = vector_with_words(segment_, vector, has_documents_);
  check_rows(stored, rows);
  stored.encoding->gather_words(segment_, stored, rows, out);
}

void ColumnReader::decode_bytes(uint32_t vector, std::string_view* out) {
  if (has_documents_) return documents_->decode(vector, {}, ~DocumentReader::NodeSet(), decoded_bytes_, out);
  const StoredVector& stored = segment_.vector(vector);
  stored.encoding->decode_bytes(segment_, stored, decoded_bytes_, out);
}

void ColumnReader::decode_bytes(uint32_t vector, std::span<const uint16_t> rows, std::string_view* out) {
  const StoredVector& stored = segment_.vector(vector);
  check_rows(stored, rows);
  if (has_documents_) return documents_->decode(vector, rows, ~DocumentReader::NodeSet(), decoded_bytes_, out);
  stored.encoding->gather_bytes(segment_, stored, rows, decoded_bytes_, out);
}

void ColumnReader::select_between(uint32_t vector, int64_t low, int64_t high, RowMask& out) {
  const StoredVector& stored = vector_with_words(segment_, vector, has_documents_);
  const VectorDescriptor& descriptor = stored.descriptor;
  const bool bounded = stored.encoding->traits().form != VectorForm::kCodes;
  if (low > high || descriptor.null_count == stored.rows ||
      (bounded && (high < descriptor.min || low > descriptor.max))) {
    out = {};
    return;
  }
  if (bounded && low <= descriptor.min && descriptor.max <= high) {
    out.words.fill(UINT64_MAX);
  } else {
    stored.encoding->select_between(segment_, stored, low, high, out);
  }
  trim(out, stored.rows);
  if (descriptor.null_count != 0) {
    RowMask nulls;
    decode_nulls(vector, nulls);
    for (uint32_t word = 0; word < RowMask::kWords; ++word) out.words[word] &= ~nulls.words[word];
  }
}

bool ColumnReader::search(uint32_t vector, fsst::Search& search, RowMask& out) {
  const StoredVector& stored = segment_.vector(vector);
  return !has_documents_ && !stored.descriptor.has_opaque && stored.encoding->search(segment_, stored, search, out);
}

bool ColumnReader::search_dictionary(uint32_t piece, fsst::Search& search, RowMask& out) {
  return DictionaryReader::of(segment_).search(piece, search, out);
}

uint32_t ColumnReader::dictionary_size() const {
  return is_word(kind()) || has_documents_ ? 0 : segment_.header().dictionary_size;
}

std::span<const std::string_view> ColumnReader::dictionary() {
  if (dictionary_size() == 0) return {};
  return DictionaryReader::of(segment_).entries();
}

std::span<const std::string_view> ColumnReader::dictionary_piece(uint32_t piece) {
  return DictionaryReader::of(segment_).piece(piece);
}

std::optional<std::pair<uint64_t, uint64_t>> ColumnReader::byte_bounds(uint32_t vector) {
  const StoredVector& stored = segment_.vector(vector);
  const VectorDescriptor& descriptor = stored.descriptor;
  if (kind() != ValueKind::kBytes || has_documents_ || descriptor.has_opaque || descriptor.null_count == stored.rows)
    return std::nullopt;
  return std::pair<uint64_t, uint64_t>(descriptor.min, descriptor.max);
}

bool ColumnReader::may_contain(int64_t word) {
  return kind() != ValueKind::kInteger || bloom_may_contain(segment_.bloom_region(), hash_word(word));
}

bool ColumnReader::may_contain(std::string_view bytes) {
  return kind() != ValueKind::kBytes || has_documents_ || bloom_may_contain(segment_.bloom_region(), hash_bytes(bytes));
}

std::pair<uint32_t, uint32_t> ColumnReader::extent(uint32_t first, uint32_t end) {
  return to_extent(segment_.data_region(first, end));
}

std::pair<uint32_t, uint32_t> ColumnReader::shared_extent() {
  return to_extent(segment_.header().dictionary_size != 0 ? segment_.dictionary_region() : segment_.symbols_region());
}

std::string_view ColumnReader::encoding_name(uint32_t vector) {
  if (has_documents_) return "paths";
  const StoredVector& stored = segment_.vector(vector);
  const Encoding::Traits& traits = stored.encoding->traits();
  encoding_name_ = stored.integers().name();
  if (traits.id != EncodingId::kWords) encoding_name_.insert(0, std::string(traits.name) + " + ");
  return encoding_name_;
}

}  // namespace colonnade::codec
