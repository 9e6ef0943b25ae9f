#pragma once

#include <map>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "codec/document/document_reader.h"
#include "storage/data_pages.h"
#include "storage/directory.h"
#include "storage/group_format.h"
#include "vector/vector.h"

namespace colonnade::storage {

// Reads one row group after another. A position counts a group's rows from 0. Ordinary C++.
//
// A value is decoded alone, in place. Only once many values of one vector have been asked for in a row is the vector
// decoded whole, so no pattern of access costs much more than its best method.
class GroupReader {
 public:
  // Cheap if the group is already open.
  void open(Relation table, const GroupShape& shape) {
    if (!is_open_ || table != table_ || shape != shape_) switch_to(table, shape);
  }
  // Releases the pins, and the memory of decoded vectors.
  void close();
  // For after an error, which has released them.
  void abandon();

  Relation table() const { return table_; }
  const GroupShape& shape() const { return shape_; }
  // Changes with each group that is opened. No two readers of a process have the same.
  uint64_t visit() const { return visit_; }

  // With its first row's number, this names the group's values for as long as the file lasts. It is 0 unless VACUUM
  // wrote the group, since only that gives rows which have had a group another.
  uint32_t serial();

  // The first position whose row is `row` or later.
  uint32_t position_from(RowNumber row);
  RowNumber row_at(uint32_t position) {
    return shape_.has(GroupShape::kSparse) ? RowNumber(hidden_word(kRowNumberSegment, position))
                                           : shape_.base + position;
  }
  Generation generation_at(uint32_t position) {
    return shape_.has(GroupShape::kGenerations) ? Generation(hidden_word(kGenerationSegment, position)) : 0;
  }
  // Gives a copy of the group's header the xmin of one row.
  void set_xmin(RowHeader& header, uint32_t position);

  // A value as heap would give it. It lasts until the next call for the same column.
  Datum datum(TupleDesc columns, int index, uint32_t position, bool& is_null);

  // Null if the group is older than the column.
  codec::ColumnReader* column(int index) { return has(index) ? &stored(index).reader : nullptr; }

  // While the group is open, a part of a column of documents is a column too, for all but datum() and the sizes. This
  // gives its index, which is kFirstPart or more.
  static constexpr int kFirstPart = MaxTupleAttributeNumber;
  int open_part(int index, codec::Part part);
  // Calls `visit(part's index)` for the values and states of some leaves, if the column has any.
  template <class Visit>
  void for_each_part(int index, const codec::DocumentReader::NodeSet& leaves, Visit visit) {
    const codec::DocumentReader* documents = stored(index).reader.documents();
    for (size_t number = 0; documents != nullptr && number < documents->nodes().size(); ++number) {
      for (const codec::Part part : {documents->nodes()[number].values, documents->nodes()[number].states}) {
        if (leaves[number] && part.bytes > 0) visit(open_part(index, part));
      }
    }
  }

  // The size of the column's segment, which the group has.
  uint32_t column_bytes(int index) { return bounds_of(kHiddenSegments + index).second; }
  // The group whose segments a patch shares, or else this one.
  BaseLink base();
  // Whether the column's segment is that group's.
  bool is_in_base(int index) {
    return !shape_.has(GroupShape::kPatch) || stored_bounds(0, kHiddenSegments + index).second == 0;
  }
  // The segment itself, which means the same anywhere in another group of the same rows.
  std::vector<uint8_t> copy_column(int index);

  // Reads pages of the column ahead, from this vector on. Cheap to repeat.
  void will_decode(int index, uint32_t vector);
  // The same for only some leaves of documents.
  void will_decode(int index, uint32_t vector, const codec::DocumentReader::NodeSet& leaves);
  // Asks for the bytes of a vector to be brought into the processor's cache.
  void prefetch(int index, uint32_t vector);
  // Makes datum() read ahead by itself.
  void set_sequential(bool sequential) { sequential_ = sequential; }
  bool is_sequential() const { return sequential_; }
  // The pages that hold a vector of the column.
  Extent pages_of(int index, uint32_t vector);
  // The pages that hold what the column's vectors share, such as a dictionary.
  Extent shared_pages_of(int index);
  // The pages that the two functions above read. This reads only the group's first.
  Extent layout_pages_of(int index, uint32_t vector);
  // Brings any pages of the table into the buffer pool, together.
  void read_ahead(std::span<const Extent> extents) const { pages_.read_ahead(extents); }

 private:
  struct Segment {
    uint64_t visit = 0;
    uint32_t offset = 0;
    uint32_t bytes = 0;
    uint32_t vector = 0;  // The one last asked for.
    uint32_t requests = 0;
    bool is_decoded = false;
    bool is_word = false;
    uint32_t read_ahead_end = 0;  // A vector.
    codec::ColumnReader reader;
    Vector decoded;
    Arena arena;
    std::vector<uint64_t> datum;  // Words, for their alignment.
  };

  struct Search {
    RowNumber row;
    uint32_t position;
  };

  void switch_to(Relation table, const GroupShape& shape);
  Segment& segment(uint32_t number) {
    Segment* found = segments_[number].get();
    return found != nullptr && found->visit == visit_ ? *found : open_segment(number);
  }
  bool has(int index) const { return index < shape_.columns || index >= kFirstPart; }
  Segment& stored(int index) {
    return index >= kFirstPart ? *parts_[index - kFirstPart] : segment(kHiddenSegments + index);
  }
  void start_segment(Segment& segment, uint32_t offset, uint32_t bytes);
  void read_segment_ahead(Segment& wanted, uint32_t vector);
  // Both give an offset and a length.
  std::pair<uint32_t, uint32_t> stored_bounds(uint32_t group_offset, uint32_t number);
  std::pair<uint32_t, uint32_t> bounds_of(uint32_t number);
  Segment& open_segment(uint32_t number);
  codec::Value value(uint32_t number, uint32_t position);
  void decode_whole(uint32_t number);
  int64_t hidden_word(HiddenSegment number, uint32_t position);
  void plan_read_ahead(Segment& segment, uint32_t vector);

  Relation table_ = nullptr;
  GroupShape shape_{};
  Search last_search_{};
  uint32_t base_offset_ = 0;  // Once the base is attached.
  bool is_open_ = false;
  bool sequential_ = false;
  bool has_decoded_ = false;
  uint64_t visit_ = 0;
  uint32_t read_ahead_vectors_ = 4;
  std::vector<std::unique_ptr<Segment>> segments_;
  std::vector<std::unique_ptr<Segment>> parts_;
  std::map<uint32_t, int> open_parts_;  // By their offsets.
  std::vector<Extent> read_ahead_;
  PageSource pages_;
};

// A GroupReader that is made when it is first needed, in a memory context of its own. Server-style.
class LazyGroupReader {
 public:
  explicit LazyGroupReader(MemoryContext parent) : parent_(parent) {}

  GroupReader& open(Relation table, const GroupShape& shape) {
    get().open(table, shape);
    return *reader_;
  }
  GroupReader& get() { return reader_ != nullptr ? *reader_ : create(); }
  void close() {
    if (reader_ != nullptr) reader_->close();
  }
  void abandon() {
    if (reader_ != nullptr) reader_->abandon();
  }
  void destroy();

  // Where `row` is in the group, if it is. Reads no page of a group without gaps.
  std::optional<uint32_t> position_of(Relation table, const GroupShape& shape, RowNumber row);

 private:
  GroupReader& create();

  MemoryContext parent_;
  MemoryContext context_ = nullptr;
  GroupReader* reader_ = nullptr;
};

}  // namespace colonnade::storage
