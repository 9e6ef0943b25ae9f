#include "storage/stored_batch.h"

#include "pg/boundary.h"
#include "storage/column_layout.h"
#include "storage/value_check.h"
#include "storage/vector_decoder.h"
#include "vector/datum_parts.h"
#include "vector/datums.h"
#include "vector/scaled.h"

extern "C" {
#include "access/htup_details.h"
}

namespace colonnade::storage {
namespace {

using codec::VectorForm;

// Decoding a whole vector of bytes costs as much as picking out one row in this many.
constexpr uint32_t kBytesPickCost = 2;
constexpr uint32_t kRowsPerRequest = 32;  // What it costs to ask at all.
// Reading one entry of a dictionary costs as much as this many do when all are decoded.
constexpr uint32_t kEntryPickCost = 8;
constexpr uint32_t kSmallDictionary = 4096;
constexpr uint32_t kPicksWorthPrefetching = 8;

Vector widen_floats(Vector vector, Arena& arena) {
  auto* __restrict words = arena.array<int64_t>(vector.size);
  for (uint32_t row = 0; row < vector.size; ++row) words[row] = widen_float(vector.words[row]);
  vector.words = words;
  return vector;
}

// With no early exit, so that it is vectorized.
bool has_repeats(Rows rows) {
  uint16_t repeats = 0;
  for (size_t i = 1; i < rows.size; ++i) repeats |= rows.positions[i] == rows.positions[i - 1] ? 1 : 0;
  return repeats != 0;
}

void check_bytes(const Vector& vector, const ValueType& type) {
  for (uint32_t row = 0; row < vector.size; ++row) {
    if (vector.is_null(row)) continue;
    if (vector.is_opaque(row)) check_opaque(vector.bytes[row]);
    if (type.length > 0) check_fixed_length(vector.bytes_at(row), type.length);
  }
}

}  // namespace

StoredBatch::StoredBatch(TupleDesc descriptor, const std::vector<int>& columns)
    : width_(descriptor->natts), columns_(width_) {
  for (const int index : columns) {
    Form_pg_attribute attribute = TupleDescAttr(descriptor, index);
    Column& column = *(columns_[index] = std::make_unique<Column>());
    // Only a dropped column of varying length is ever read, for its TOAST pointers.
    column.type = attribute->attisdropped ? kByteaType : ValueType::of(attribute->atttypid);
    column.kind = pg_call([&] { return value_kind(attribute); });
    if (!attribute->atthasmissing) continue;
    bool is_null = true;
    const Datum missing = pg_call([&] { return getmissingattr(descriptor, index + 1, &is_null); });
    column.missing = from_datum(missing, is_null, column.type, constants_);
  }
}

void StoredBatch::open(GroupReader& group, uint32_t vector, uint32_t vectors) {
  arena_.reset();
  pruned_.clear();
  start(std::min(kBatchRows, group.shape().rows - vector * kBatchRows), arena_);
  group_ = &group;
  visit_ = group.visit();
  vector_ = vector;
  vectors_ = vectors;
  conceals_entries_ = false;
  ++batch_number_;
}

void StoredBatch::release_memory() {
  arena_ = {};
  pruned_ = {};
  assembled_ = {};
  visit_ = 0;
  for (const auto& column : columns_) {
    if (!column) continue;
    column->visit = 0;
    column->group_arena = {};
  }
}

StoredBatch::Column& StoredBatch::state(int index) {
  Column& column = *columns_[index];
  if (column.described_batch == batch_number_) return column;
  column.reader = group_->column(index_in_group(index));
  if (column.visit != visit_) {
    column.visit = visit_;
    column.dictionary = new_dictionary();
    column.rows_fetched = 0;
    column.uses_dictionary = false;
    column.numeric_dictionary.reset();
    column.group_arena.reset();
  }
  if (column.reader != nullptr)
    column.info = vectors_ == 1 ? column.reader->info(vector_) : column.reader->info(vector_, vectors_);
  if (column.reader != nullptr && column.reader->kind() == codec::ValueKind::kFloat32) {
    column.info.min = widen_float(column.info.min);
    column.info.max = widen_float(column.info.max);
  }
  column.described_batch = batch_number_;
  return column;
}

codec::ColumnReader& StoredBatch::read_ahead(int index) {
  group_->will_decode(index_in_group(index), vector_);
  return *state(index).reader;
}

// A column that was read for two vectors in a row will be for the next, whose bytes can arrive while this one is used.
void StoredBatch::prefetch_next(int index) {
  if (std::exchange(columns_[index]->last_vector_read, vector_) + 1 == vector_)
    group_->prefetch(index_in_group(index), vector_ + 1);
}

// A type can change without a rewrite, and the old one's bounds say nothing about the new one.
const codec::VectorInfo* StoredBatch::statistics(int index) {
  const Column& column = state(index);
  return column.reader != nullptr && column.reader->kind() == column.kind ? &column.info : nullptr;
}

std::optional<std::pair<uint64_t, uint64_t>> StoredBatch::byte_bounds(int index) {
  codec::ColumnReader& reader = *state(index).reader;
  auto bounds = reader.byte_bounds(vector_);
  for (uint32_t vector = vector_ + 1; bounds && vector < vector_ + vectors_; ++vector) {
    const auto more = reader.byte_bounds(vector);
    bounds =
        more ? std::optional(std::pair(std::min(bounds->first, more->first), std::max(bounds->second, more->second)))
             : more;
  }
  return bounds;
}

std::optional<int64_t> StoredBatch::code_of(int index, std::string_view bytes) {
  codec::ColumnReader& reader = read_ahead(index);
  std::optional<codec::fsst::Search> search;
  if (reader.dictionary_size() > kSmallDictionary && bytes.size() >= codec::fsst::Search::kLeastBytes)
    search.emplace(bytes, false);
  for (uint32_t first = 0; first < reader.dictionary_size(); first += kBatchRows) {
    codec::RowMask candidates;
    if (search && reader.search_dictionary(first / kBatchRows, *search, candidates) &&
        candidates.words == codec::RowMask().words)
      continue;
    const auto entries = reader.dictionary_piece(first / kBatchRows);
    if (const auto found = std::ranges::find(entries, bytes); found != entries.end())
      return first + (found - entries.begin());
  }
  return std::nullopt;
}

std::optional<CodedColumn> StoredBatch::coded(int index, Rows rows, Arena& arena) {
  Column& column = state(index);
  if (conceals_entries_ || column.reader == nullptr || column.info.form != VectorForm::kCodes ||
      column.info.null_count == size() || column.reader->dictionary_size() <= kSmallDictionary ||
      column.type.physical != PhysicalType::kBytes || column.type.length > 0)
    return std::nullopt;
  codec::ColumnReader& reader = read_ahead(index);
  Vector codes = gather(decode_vector(reader, vector_, Rows::all(size()), true, arena), rows, arena);
  codes.dictionary = column.dictionary;
  return {{codes, &reader}};
}

bool StoredBatch::search(int index, codec::fsst::Search& search, codec::RowMask& out) {
  return !conceals_entries_ && statistics(index) != nullptr && read_ahead(index).search(vector_, search, out);
}

int StoredBatch::add_part(int index, codec::Part part) {
  const int opened = group_->open_part(index, part);
  const size_t own = width_ + opened - GroupReader::kFirstPart;
  columns_.resize(std::max(columns_.size(), own + 1));
  if (!columns_[own]) columns_[own] = std::make_unique<Column>();
  const codec::ValueKind kind = columns_[own]->kind = group_->column(opened)->kind();
  columns_[own]->type = codec::is_word(kind)                 ? kBigintType
                        : kind == codec::ValueKind::kNumeric ? kNumericType
                                                             : kByteaType;
  return int(own);
}

std::optional<Leaf> StoredBatch::leaf(int index, const codec::Path& path) {
  const codec::PathNode* node = has_split_documents(index) ? state(index).reader->documents()->leaf_at(path) : nullptr;
  if (node == nullptr) return std::nullopt;
  Leaf leaf{.type = node->type, .values = add_part(index, node->values)};
  leaf.has_integers = columns_[leaf.values]->kind == codec::ValueKind::kInteger;
  if (node->states.bytes > 0) leaf.states = add_part(index, node->states);
  if (!codec::can_be_stored_as(node->type, columns_[leaf.values]->kind) ||
      (node->states.bytes > 0 && columns_[leaf.states]->kind != codec::ValueKind::kInteger))
    throw codec::CorruptData("A part of a segment does not match its path's type.");
  if (node->states.bytes > 0)
    leaf.greatest_state =
        codec::LeafState(std::clamp<int64_t>(state(leaf.states).info.max, 0, int64_t(codec::LeafState::kInRemainder)));
  return leaf;
}

Vector StoredBatch::pruned(int index, std::span<const codec::Path> paths, Rows rows, Arena& arena) {
  if (!has_split_documents(index) || rows.size == 0) return column(index, rows, arena);
  codec::ColumnReader& reader = *state(index).reader;
  const codec::DocumentReader::NodeSet leaves = reader.documents()->leaves_for(paths);
  auto known =
      std::ranges::find_if(pruned_, [&](const Pruned& one) { return one.index == index && one.leaves == leaves; });
  if (known == pruned_.end())
    known = pruned_.insert(known, {index, leaves, arena_.filled(kBatchRows, std::string_view())});
  std::string_view* bytes = known->bytes;
  // A join repeats rows, and the reader takes each only once.
  std::vector<uint16_t> wanted;
  for (uint32_t i = 0; i < rows.size; ++i) {
    const uint16_t row = rows.is_all() ? i : rows.positions[i];
    if (!known->rows.test(row)) wanted.push_back(row);
    known->rows.set(row);
  }
  if (!wanted.empty()) {
    group_->will_decode(index, vector_, leaves);
    auto* decoded = arena.array<std::string_view>(kBatchRows);
    reader.documents()->decode(vector_, std::span(wanted).first(wanted.size() == size() ? 0 : wanted.size()), leaves,
                               assembled_, decoded);
    const std::string_view whole = codec::as_text(assembled_.data(), assembled_.size());
    const std::string_view copy = arena_.copy(whole);
    for (const uint16_t row : wanted)
      bytes[row] = copy.substr(decoded[row].begin() - whole.begin(), decoded[row].size());
  }
  if (!rows.is_all()) bytes = pick(bytes, rows.positions, rows.size, arena);
  const Vector vector = with_flags(Vector::of_bytes(bytes, rows.size), reader, vector_, rows, arena);
  if (vector.opaque != nullptr) check_bytes(vector, kByteaType);
  return vector;
}

Summary StoredBatch::summary(int index) {
  Column& column = *columns_[index];
  if (std::exchange(column.summarized_batch, batch_number_) == batch_number_) return column.summary;
  const codec::VectorInfo* stored = statistics(index);
  if (stored == nullptr) return column.summary = {};
  const codec::Totals totals = column.reader->totals(vector_, vectors_);
  if (!stored->has_bounds || column.type.physical == PhysicalType::kFloat) return column.summary = {totals.nulls};
  return column.summary = {totals.nulls, Bounds{stored->min, stored->max}, totals.sum, stored->scale};
}

// Whether to decode it whole. Whoever wants many rows of one vector will want as many of the others. Otherwise a large
// one must be likely to pay for the rest of the group, and picking must have cost a part of that price already.
bool StoredBatch::dictionary_pays(Column& column, uint32_t rows) const {
  if (column.rows_fetched == 0) column.first_vector = vector_;
  const uint64_t entries = column.reader->dictionary_size();
  const uint64_t cost = (column.rows_fetched += rows) * kEntryPickCost;
  if (rows > kBatchRows / 4 || entries <= kSmallDictionary) return rows > kBatchRows / 4 || cost >= entries / 2;
  const uint64_t seen = vector_ - std::min(column.first_vector, vector_) + 1;
  const uint64_t left = group_->shape().rows / kBatchRows - vector_ + 1;
  return cost >= entries || (cost >= entries / 8 && cost * left >= entries * seen);
}

// Rather than to decode the whole vector, which is then kept for any further request.
bool StoredBatch::picking_pays(Column& column, Rows rows) const {
  const bool is_first = std::exchange(column.picked_batch, batch_number_) != batch_number_;
  column.rows_picked = rows.size + (is_first ? 0 : column.rows_picked + kRowsPerRequest);
  const bool has_words =
      column.info.form == VectorForm::kCodes ? column.uses_dictionary : column.info.form != VectorForm::kBytes;
  const bool is_quicker = has_words ? is_first && column.reader->picks_words(vector_, rows.size)
                                    : column.rows_picked * kBytesPickCost <= size();
  // A join repeats rows, and the reader takes each only once.
  return is_quicker && !has_repeats(rows);
}

Vector StoredBatch::fetch(int index, Rows rows, Arena& arena) {
  Assert(vectors_ == 1);
  Column& stored = state(index);
  if (stored.reader == nullptr && stored.missing.size > 0) return repeat(stored.missing, rows.size, arena);
  if (stored.reader == nullptr || stored.info.null_count == size()) return all_null(stored.type, rows.size, arena);
  stored.uses_dictionary = stored.uses_dictionary || dictionary_pays(stored, rows.size);
  if (!rows.is_all() && !picking_pays(stored, rows)) return gather(column(index), rows, arena);
  read_ahead(index);
  const Vector vector = decode(stored, rows, arena);
  if (rows.size >= kPicksWorthPrefetching) prefetch_next(index);
  if (vector.opaque != nullptr || (!stored.type.by_value() && stored.type.length > 0)) check_bytes(vector, stored.type);
  return stored.type.physical == PhysicalType::kNumeric ? scaled_if_possible(vector, arena) : vector;
}

Vector StoredBatch::decode(Column& column, Rows rows, Arena& arena) const {
  const VectorForm form = column.info.form;
  if (column.type.by_value() != (form == VectorForm::kWords))
    throw codec::CorruptData("A segment does not match its column's type.");
  const bool coded = form == VectorForm::kCodes && column.uses_dictionary;
  const bool scaled = form == VectorForm::kScaled && column.type.physical == PhysicalType::kNumeric;
  Vector vector = decode_vector(*column.reader, vector_, rows, column.type.by_value() || coded || scaled, arena);
  if (coded) return look_up(column, vector, arena);
  if (scaled) {
    vector.form = Form::kScaled;
    vector.scale = column.info.scale;
  }
  if (column.type.physical == PhysicalType::kFloat) vector.bounded = false;
  return column.type.is_float4() ? widen_floats(vector, arena) : vector;
}

Vector StoredBatch::look_up(Column& column, Vector codes, Arena& arena) {
  const std::span<const std::string_view> entries = column.reader->dictionary();
  if (column.type.physical != PhysicalType::kNumeric) {
    codes.form = Form::kCodes;
    codes.bytes = entries.data();
    codes.dictionary = column.dictionary;
    return codes.within({0, std::ssize(entries) - 1});
  }

  if (!column.numeric_dictionary) {
    column.numeric_dictionary =
        scaled_if_possible(Vector::of_bytes(entries.data(), entries.size()), column.group_arena);
  }
  auto* rows = arena.array<uint32_t>(codes.size);
  std::copy_n(codes.words, codes.size, rows);
  Vector values = gather(*column.numeric_dictionary, std::span<const uint32_t>(rows, codes.size), arena);
  values.nulls = codes.nulls;
  return values;
}

}  // namespace colonnade::storage
