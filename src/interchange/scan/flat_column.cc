#include "interchange/scan/flat_column.h"

#include "interchange/convert/array_vectors.h"
#include "interchange/data/temporal.h"
#include "vector/keys/key_index.h"
#include "vector/row_selection.h"

extern "C" {
#include "catalog/pg_type_d.h"
}

namespace colonnade::interchange {

FlatColumn::FlatColumn(Input& input, const ParquetMetadata& metadata, int index, const FormData_pg_attribute& attribute,
                       int64_t& held_bytes)
    : input_(&input),
      metadata_(&metadata),
      index_(index),
      attribute_(const_cast<Form_pg_attribute>(&attribute)),
      reader_(input, metadata.column(index), field(), held_bytes) {}

// A stored Arrow schema may say that integers are durations, or that bytes are something more.
bool FlatColumn::can_be_read() const {
  const Oid type = attribute_->atttypid;
  const bool may_mean_more = (field().kind == Kind::kSigned && !is_number_type(type)) ||
                             (field().kind == Kind::kBinary && type != BYTEAOID) ||
                             metadata_->column(index_).physical == Physical::kInt96;
  return !(may_mean_more && metadata_->has_arrow_schema()) && metadata_->is_plain(index_);
}

void FlatColumn::open_group(int group) {
  group_ = group;
  chunk_ = metadata_->chunk(group, index_);
  reader_.open(chunk_);
  has_described_group_ = has_tried_entries_ = false;
  pages_.reset();
  described_pages_ = {1, 0};
  bloom_filter_.reset();
}

std::optional<ColumnFacts> FlatColumn::facts_from(const RawBounds& bounds) const {
  return ColumnFacts::of_bounds(field(), metadata_->column(index_).is_big_endian(field()), bounds, *attribute_);
}

const ColumnFacts* FlatColumn::facts_of(int64_t first, uint32_t count) {
  if (!std::exchange(has_described_group_, true)) group_facts_ = facts_from(chunk_.bounds);
  if (!group_facts_) return nullptr;
  if (count > 0 && !pages_) pages_.emplace(*input_, chunk_);
  if (count == 0 || !pages_ || pages_->empty()) return &*group_facts_;
  const std::pair wanted(pages_->page_of(first), pages_->page_of(first + count - 1));
  if (std::exchange(described_pages_, wanted) != wanted) {
    page_facts_ = facts_from(pages_->bounds_of(wanted.first));
    for (size_t page = wanted.first + 1; page_facts_ && page <= wanted.second; ++page) {
      const std::optional<ColumnFacts> more = facts_from(pages_->bounds_of(page));
      more ? page_facts_->widen(*more, ValueType::of(attribute_->atttypid)) : page_facts_.reset();
    }
  }
  return page_facts_ ? &*page_facts_ : &*group_facts_;
}

// Only where it is plain which stored value the word would be.
bool FlatColumn::may_contain(int64_t word) {
  const Field& stored = field();
  const bool is_micros = stored.kind == Kind::kTimestamp && stored.ticks_per_second == USECS_PER_SEC;
  const bool is_integer = stored.kind == Kind::kSigned || stored.kind == Kind::kUnsigned;
  const bool is_finite = stored.kind == Kind::kDate ? !DATE_NOT_FINITE(word) : !TIMESTAMP_NOT_FINITE(word);
  if (!is_integer &&
      (stored.calendar != Calendar::kGregorian || !is_finite || (!is_micros && stored.kind != Kind::kDate)))
    return true;
  word += is_integer ? 0 : is_micros ? kEpochMicros : kEpochDays;
  return may_contain(bytes_of(word).substr(0, stored.width));
}

bool FlatColumn::may_contain(std::string_view bytes) {
  if (chunk_.bloom_filter == 0) return true;
  if (!bloom_filter_) bloom_filter_.emplace(*input_, chunk_);
  return bloom_filter_->may_contain(bytes);
}

std::optional<Vector> FlatColumn::look_up(SourceColumn source, const RawRows& coded, Arena& arena) {
  source.array = &reader_.dictionary();
  if (!std::exchange(has_tried_entries_, true)) {
    entry_arena_.reset();
    const auto size = static_cast<uint32_t>(source.array->length);
    entries_ = size > 0 ? vector_of_array(source, attribute_, 0, size, entry_arena_) : std::nullopt;
    if (entries_ && !entries_->has_words()) entries_->within({0, size - 1}).dictionary = new_dictionary();
    if (entries_ && entries_->has_words() && field().kind != Kind::kFloat) entries_->within(bounds_of(*entries_));
  }
  if (!entries_) return std::nullopt;
  Vector values = *entries_;
  values.size = coded.count;
  values.nulls = coded.nulls;
  values.words = values.has_words() ? pick(values.words, coded.codes, coded.count, arena) : coded.codes;
  if (values.form == Form::kBytes) values.form = Form::kCodes;
  return values;
}

Vector FlatColumn::fetch(SourceColumn source, VectorMaker& maker, int64_t first, uint32_t count, Rows rows,
                         Arena& arena) {
  const RawRows raw = reader_.pick_rows(reader_.read(first, count), rows, arena);
  if (const auto values =
          raw.codes != nullptr && reader_.dictionary().length > 0 ? look_up(source, raw, arena) : std::nullopt)
    return *values;
  const Array array = reader_.array_of(raw, arena);
  source.array = &array;
  if (const auto values =
          raw.codes == nullptr ? vector_of_array(source, attribute_, 0, raw.count, arena) : std::nullopt)
    return *values;
  const auto convert = [&](Rows some) {
    return maker.convert_each(source, *attribute_, 0, some, metadata_->rows_before(group_) + first,
                              compose(rows, some, arena), arena);
  };
  if (raw.codes == nullptr) return convert(Rows::all(raw.count));
  // Each entry is converted once for the batch, and only if a row has it.
  Vector codes = Vector::of_words(raw.codes, raw.count).within({0, reader_.dictionary().length});
  codes.nulls = raw.nulls;
  KeyIndex entries({Equality(kBigintType)}, kExpansionBudget / 64);
  const uint32_t* places = entries.insert({&codes, 1}, arena);
  auto* ranks = arena.filled<uint32_t>(entries.size(), UINT32_MAX);
  const Rows firsts = rows_where(raw.count, arena, [&, next = 0U](uint32_t row) mutable {
    if (ranks[places[row]] != UINT32_MAX) return false;
    ranks[places[row]] = next++;
    return true;
  });
  return gather(convert(firsts), std::span<const uint32_t>(pick(ranks, places, raw.count, arena), raw.count), arena);
}

}  // namespace colonnade::interchange
