#pragma once

#include "vector/scan_source.h"

extern "C" {
#include "access/sysattr.h"
}

namespace colonnade::exec {

// The last batch of a source, with two columns after the table's own: `ctid` and `tableoid`.
class IdentifiedBatch final : public Batch {
 public:
  static int column_for(AttrNumber system_column, int width) {
    return width + (system_column == SelfItemPointerAttributeNumber ? 0 : 1);
  }

  IdentifiedBatch(ScanSource& source, int width) : source_(source), width_(width) {}

  Batch& of(Batch& scanned) {
    start(scanned.size(), scanned.arena(), scanned.is_heavy());
    scanned_ = &scanned;
    return *this;
  }

  std::optional<StoredColumn> stored(int index, Rows rows, Arena& arena) override {
    return index < width_ ? scanned_->stored(index, rows, arena) : std::nullopt;
  }

 private:
  Vector fetch(int index, Rows rows, Arena& arena) override {
    if (index < width_) return scanned_->column(index, rows, arena);
    TupleTableSlot identity{};
    if (index != column_for(SelfItemPointerAttributeNumber, width_)) {
      source_.identify(rows[0], &identity);
      return Vector::of_words(arena.filled<int64_t>(rows.size, ObjectIdGetDatum(identity.tts_tableOid)), rows.size);
    }
    auto* places = arena.array<std::string_view>(rows.size);
    for (uint32_t i = 0; i < rows.size; ++i) {
      source_.identify(rows[i], &identity);
      places[i] = arena.copy(bytes_of(identity.tts_tid));
    }
    return Vector::of_bytes(places, rows.size);
  }

  ScanSource& source_;
  int width_;
  Batch* scanned_ = nullptr;
};

}  // namespace colonnade::exec
