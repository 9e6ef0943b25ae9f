#include <algorithm>

#include "pg/boundary.h"
#include "pg/memory.h"
#include "pg/version/differences.h"
#include "storage/group_reader.h"
#include "storage/value_check.h"
#include "storage/vector_decoder.h"

extern "C" {
#include "varatt.h"
}

namespace colonnade::storage {
namespace {

using codec::kVectorRows;

// About where decoding a whole vector becomes cheaper than going on value by value.
constexpr uint32_t kWordRequestsPerDecode = 16;
constexpr uint32_t kBytesRequestsPerDecode = 64;

constexpr uint32_t kMaxReadAheadVectors = 256;
constexpr uint32_t kMaxReadAheadBytes = 2 << 20;

// Gives the bytes back the header or terminator that their type has.
Datum to_datum(const CompactAttribute& column, const codec::Value& value, std::vector<uint64_t>& space) {
  const size_t length = value.bytes.size();
  const size_t words = (length + VARHDRSZ) / sizeof(uint64_t) + 1;
  if (space.size() < words) space.resize(words);
  char* datum = reinterpret_cast<char*>(space.data());
  char* payload = datum;

  if (column.attlen > 0) {
    check_fixed_length(value.bytes, column.attlen);
  } else if (column.attlen == -2) {
    datum[length] = '\0';
  } else if (value.state == codec::ValueState::kOpaque) {
    check_opaque(value.bytes);
  } else if (pg::is_packable(column) && length + VARHDRSZ_SHORT <= VARATT_SHORT_MAX) {
    SET_VARSIZE_SHORT(datum, length + VARHDRSZ_SHORT);
    payload += VARHDRSZ_SHORT;
  } else {
    SET_VARSIZE(datum, length + VARHDRSZ);
    payload += VARHDRSZ;
  }
  std::ranges::copy(value.bytes, payload);
  return PointerGetDatum(datum);
}

}  // namespace

void GroupReader::switch_to(Relation table, const GroupShape& shape) {
  pages_.open(table, shape.start, shape.bytes);
  if (segments_.size() < size_t{kHiddenSegments} + shape.columns) segments_.resize(kHiddenSegments + shape.columns);
  table_ = table;
  shape_ = shape;
  last_search_ = {shape.base, 0};
  base_offset_ = 0;
  open_parts_.clear();
  is_open_ = true;
  static uint64_t visits = 0;
  visit_ = ++visits;
}

void GroupReader::close() {
  is_open_ = false;
  pages_.release_pins();
  // An Append keeps each partition's reader until the query ends. One that fetches single values is small, and is
  // reused.
  if (std::exchange(has_decoded_, false)) std::ranges::fill(segments_, nullptr);
  parts_.clear();
}

void GroupReader::abandon() {
  is_open_ = false;
  pages_.forget_pins();
}

uint32_t GroupReader::serial() {
  const auto word_at = [this](uint32_t offset) {
    uint32_t word = 0;
    memcpy(&word, pages_.view(offset, sizeof word), sizeof word);
    return word;
  };
  const uint32_t end = word_at(offsets_bytes(shape_.columns) - sizeof(uint32_t));
  return end < shape_.bytes ? word_at(end) : 0;
}

BaseLink GroupReader::base() {
  BaseLink link{shape_.start, shape_.bytes};
  if (shape_.has(GroupShape::kPatch))
    memcpy(&link, pages_.view(offsets_bytes(shape_.columns), sizeof link), sizeof link);
  return link;
}

std::pair<uint32_t, uint32_t> GroupReader::stored_bounds(uint32_t group_offset, uint32_t number) {
  std::array<uint32_t, 2> bounds;
  memcpy(bounds.data(), pages_.view(group_offset + number * sizeof(uint32_t), sizeof bounds), sizeof bounds);
  if (bounds[0] > bounds[1] || bounds[1] > (group_offset == 0 ? shape_.bytes : base().bytes))
    throw codec::CorruptData("A segment is out of bounds.");
  return {group_offset + bounds[0], bounds[1] - bounds[0]};
}

std::pair<uint32_t, uint32_t> GroupReader::bounds_of(uint32_t number) {
  const auto own = stored_bounds(0, number);
  if (own.second > 0 || !shape_.has(GroupShape::kPatch)) return own;
  if (base_offset_ == 0) base_offset_ = pages_.attach(base().start, base().bytes);
  return stored_bounds(base_offset_, number);
}

GroupReader::Segment& GroupReader::open_segment(uint32_t number) {
  if (!segments_[number]) segments_[number] = std::make_unique<Segment>();
  const auto [offset, bytes] = bounds_of(number);
  start_segment(*segments_[number], offset, bytes);
  return *segments_[number];
}

int GroupReader::open_part(int index, codec::Part part) {
  const codec::Region region = stored(index).reader.documents()->region_of(part);
  if (const auto known = open_parts_.find(region.offset()); known != open_parts_.end()) return known->second;
  const size_t number = open_parts_.size();
  if (number == parts_.size()) parts_.push_back(std::make_unique<Segment>());
  start_segment(*parts_[number], region.offset(), region.size());
  if (parts_[number]->reader.documents() != nullptr) throw codec::CorruptData("A part of a segment has parts.");
  return open_parts_[region.offset()] = kFirstPart + int(number);
}

void GroupReader::start_segment(Segment& opened, uint32_t offset, uint32_t bytes) {
  opened.reader.open(pages_, offset, bytes);
  if (opened.reader.rows() != shape_.rows) throw codec::CorruptData("A segment has the wrong number of rows.");

  opened.visit = visit_;
  opened.offset = offset;
  opened.bytes = bytes;
  opened.requests = 0;
  opened.is_decoded = false;
  opened.is_word = codec::is_word(opened.reader.kind());
  opened.read_ahead_end = 0;
}

inline codec::Value GroupReader::value(uint32_t number, uint32_t position) {
  Segment& source = segment(number);
  if (source.vector != position / kVectorRows) {
    source.vector = position / kVectorRows;
    source.requests = 0;
    source.is_decoded = false;
  }
  if (!source.is_decoded) {
    const uint32_t enough = source.is_word ? kWordRequestsPerDecode : kBytesRequestsPerDecode;
    if (++source.requests < enough) return source.reader.get(position);
    decode_whole(number);
  }

  const Vector& decoded = source.decoded;
  const uint32_t row = position % kVectorRows;
  if (row >= decoded.size) throw codec::CorruptData("A row lies past the end of its group.");
  if (decoded.is_null(row)) return {};
  if (source.is_word) return {codec::ValueState::kPresent, decoded.words[row]};
  return {decoded.is_opaque(row) ? codec::ValueState::kOpaque : codec::ValueState::kPresent, 0, decoded.bytes[row]};
}

void GroupReader::decode_whole(uint32_t number) {
  Segment& source = segment(number);
  if (sequential_ && number >= kHiddenSegments) will_decode(int(number - kHiddenSegments), source.vector);
  has_decoded_ = true;
  source.arena.reset();
  const Rows rows = Rows::all(source.reader.info(source.vector).rows);
  source.decoded = decode_vector(source.reader, source.vector, rows, source.is_word, source.arena);
  source.is_decoded = true;
}

std::vector<uint8_t> GroupReader::copy_column(int index) {
  const Segment& source = segment(kHiddenSegments + index);
  std::vector<uint8_t> bytes(source.bytes);
  for (uint32_t done = 0; done < source.bytes; done += kMaxReadAheadBytes) {
    const uint32_t length = std::min(source.bytes - done, kMaxReadAheadBytes);
    const Extent pages = pages_.pages_of(source.offset + done, length);
    pages_.read_in_order({&pages, 1});
    pages_.copy(source.offset + done, length, bytes.data() + done);
  }
  return bytes;
}

int64_t GroupReader::hidden_word(HiddenSegment number, uint32_t position) { return value(number, position).word; }

Datum GroupReader::datum(TupleDesc columns, int index, uint32_t position, bool& is_null) {
  const CompactAttribute& column = *TupleDescCompactAttr(columns, index);
  is_null = true;
  // A dropped column matters only for its external values, which must be deleted with their rows.
  if (column.attisdropped && (column.attlen != -1 || !shape_.has(GroupShape::kToasted))) return 0;
  if (index >= shape_.columns) {
    return column.atthasmissing ? pg_call([&] { return getmissingattr(columns, index + 1, &is_null); }) : 0;
  }

  const codec::Value found = value(kHiddenSegments + index, position);
  if (found.state == codec::ValueState::kNull || (column.attisdropped && found.state != codec::ValueState::kOpaque))
    return 0;
  Segment& source = *segments_[kHiddenSegments + index];
  if (source.is_word != column.attbyval) throw codec::CorruptData("A segment does not match its column's type.");
  is_null = false;
  return column.attbyval ? Datum(found.word) : to_datum(column, found, source.datum);
}

// Row numbers ascend by at least one, so each probe bounds the answer from both sides. So does the last answer, which
// spares a scan nearly all probes.
uint32_t GroupReader::position_from(RowNumber row) {
  if (row <= shape_.base) return 0;
  uint64_t low = 0;
  uint64_t high = std::min<uint64_t>(row - shape_.base, shape_.rows);
  if (!shape_.has(GroupShape::kSparse)) return high;
  if (row >= last_search_.row) {
    low = last_search_.position;
    high = std::min(high, low + (row - last_search_.row));
  }

  for (uint64_t probe = high - 1; low < high; probe = (low + high) / 2) {
    const RowNumber found = row_at(probe);
    if (found < row) {
      low = probe + 1;
      high = std::min(high, probe + (row - found));
    } else {
      high = probe;
      low = std::max(low, probe - std::min(probe, found - row));
    }
  }
  last_search_ = {row, uint32_t(low)};
  return low;
}

void GroupReader::set_xmin(RowHeader& header, uint32_t position) {
  if (shape_.has(GroupShape::kXmins)) HeapTupleHeaderSetXmin(header.get(), hidden_word(kXminSegment, position));
}

Extent GroupReader::pages_of(int index, uint32_t vector) {
  codec::ColumnReader* reader = column(index);
  if (reader == nullptr) return {shape_.start, 0};
  const auto [offset, length] = reader->extent(vector, vector + 1);
  return pages_.pages_of(offset, length);
}

Extent GroupReader::shared_pages_of(int index) {
  const auto [offset, length] = column(index)->shared_extent();
  return pages_.pages_of(offset, length);
}

Extent GroupReader::layout_pages_of(int index, uint32_t vector) {
  const uint32_t offset = bounds_of(kHiddenSegments + index).first;
  return pages_.pages_of(offset, codec::descriptor_offset(vector + 2));  // The next one says where this one ends.
}

void GroupReader::plan_read_ahead(Segment& segment, uint32_t vector) {
  if (segment.read_ahead_end == 0) {
    const auto [offset, length] = segment.reader.shared_extent();
    read_ahead_.push_back(pages_.pages_of(offset, std::min(length, kMaxReadAheadBytes)));
  }
  uint32_t count = std::min(read_ahead_vectors_, (shape_.rows + kVectorRows - 1) / kVectorRows - vector);
  while (count > 1 && segment.reader.extent(vector, vector + count).second > kMaxReadAheadBytes) count /= 2;
  const auto [offset, length] = segment.reader.extent(vector, vector + count);
  read_ahead_.push_back(pages_.pages_of(offset, length));
  segment.read_ahead_end = vector + count;
}

void GroupReader::will_decode(int index, uint32_t vector) {
  if (!has(index)) return;
  Segment& wanted = stored(index);
  wanted.reader.documents() != nullptr ? will_decode(index, vector, ~codec::DocumentReader::NodeSet())
                                       : read_segment_ahead(wanted, vector);
}

void GroupReader::will_decode(int index, uint32_t vector, const codec::DocumentReader::NodeSet& leaves) {
  read_segment_ahead(stored(index), vector);
  for_each_part(index, leaves, [&](int part) { read_segment_ahead(stored(part), vector); });
}

// The distance doubles, so that a scan that stops early reads little in vain.
void GroupReader::read_segment_ahead(Segment& wanted, uint32_t vector) {
  if (vector < wanted.read_ahead_end) return;

  // Other columns that run out at this vector are being read too, and share the stream.
  read_ahead_.clear();
  plan_read_ahead(wanted, vector);
  for (const auto* others : {&segments_, &parts_}) {
    for (const std::unique_ptr<Segment>& other : *others) {
      if (other && other->visit == visit_ && vector > 0 && other->read_ahead_end == vector)
        plan_read_ahead(*other, vector);
    }
  }
  read_ahead_vectors_ = std::min(2 * read_ahead_vectors_, kMaxReadAheadVectors);

  pages_.read_in_order(read_ahead_);
}

void GroupReader::prefetch(int index, uint32_t vector) {
  if (vector * kVectorRows >= shape_.rows) return;
  const auto [offset, length] = column(index)->extent(vector, vector + 1);
  pages_.prefetch(offset, length);
  pages_.prefetch(stored(index).offset + codec::descriptor_offset(vector + 4), 1);
}

GroupReader& LazyGroupReader::create() {
  context_ = AllocSetContextCreate(parent_, "colonnade row group reader", ALLOCSET_DEFAULT_SIZES);
  reader_ = pg::make<GroupReader>(context_);
  return *reader_;
}

void LazyGroupReader::destroy() {
  if (reader_ == nullptr) return;
  reader_->close();
  MemoryContextDelete(context_);
  reader_ = nullptr;
}

std::optional<uint32_t> LazyGroupReader::position_of(Relation table, const GroupShape& shape, RowNumber row) {
  if (!shape.has(GroupShape::kSparse)) {
    return row - shape.base < shape.rows ? std::optional<uint32_t>(row - shape.base) : std::nullopt;
  }
  GroupReader& reader = open(table, shape);
  const uint32_t position = reader.position_from(row);
  return position < shape.rows && reader.row_at(position) == row ? std::optional(position) : std::nullopt;
}

}  // namespace colonnade::storage
