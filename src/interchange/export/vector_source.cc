#include "interchange/export/vector_source.h"

#include <array>

#include "access/batch_scan.h"
#include "interchange/data/temporal.h"
#include "pg/memory.h"

extern "C" {
#include "access/htup_details.h"
#include "mb/pg_wchar.h"
#include "utils/snapmgr.h"
}

namespace colonnade::interchange {
namespace {

using Method = Encoding::Method;

template <class T>
using PerRow = std::array<T, codec::kVectorRows>;

class VectorSource {
 public:
  VectorSource(Relation table, Collector& collector)
      : descriptor_(RelationGetDescr(table)),
        collector_(collector),
        scan_(access::BatchScan::begin(table, GetActiveSnapshot(), access::BatchScan::Order::kTable, nullptr)),
        tuple_values_(pg::make_zeroed<Datum>(descriptor_->natts)),
        tuple_nulls_(pg::make_zeroed<bool>(descriptor_->natts)) {}

  void run() {
    uint64_t sealed_rows = 0;
    while (const access::Batch* batch = scan_->next()) {
      CHECK_FOR_INTERRUPTS();
      MemoryContext outer = MemoryContextSwitchTo(collector_.row_memory());
      if (batch->sealed) {
        add_vector(*batch);
        sealed_rows += batch->visible_rows;
      } else {
        for (HeapTupleData& tuple : batch->tuples) add_tuple(tuple);
      }
      MemoryContextSwitchTo(outer);
    }
    scan_->end();
    elog(DEBUG1, "exported " UINT64_FORMAT " rows by column", sealed_rows);
  }

 private:
  size_t column_count() const { return collector_.columns().size(); }
  Form_pg_attribute attribute(size_t column) const { return collector_.columns()[column].attribute; }
  codec::ColumnReader* reader(size_t column) const { return scan_->column(attribute(column)->attnum - 1); }

  void add_tuple(HeapTupleData& tuple) {
    heap_deform_tuple(&tuple, descriptor_, tuple_values_, tuple_nulls_);
    for (size_t column = 0; column < column_count(); ++column) {
      const int index = attribute(column)->attnum - 1;
      collector_.add_datum(column, {tuple_values_[index], tuple_nulls_[index]});
    }
    collector_.end_rows(1);
  }

  void add_vector(const access::Batch& batch) {
    vector_ = batch.vector;
    size_t count = 0;
    for (uint32_t row = 0; row < batch.vector_rows; ++row) {
      row_numbers_[count] = static_cast<uint16_t>(row);
      count += batch.visible.test(row) ? 1 : 0;
    }
    visible_ = std::span(row_numbers_).first(count);

    bool has_toasted = false;
    for (size_t column = 0; column < column_count(); ++column) {
      if (reader(column) == nullptr) continue;
      scan_->will_decode(attribute(column)->attnum - 1);
      has_toasted |= reader(column)->info(vector_).has_opaque;
    }
    // Any toasted value may fill a batch.
    if (has_toasted) return add_rows();
    for (size_t column = 0; column < column_count(); ++column) add_column(column, batch.vector_rows);
    collector_.end_rows(count);
  }

  void add_rows() {
    for (const uint16_t row : visible_) {
      CHECK_FOR_INTERRUPTS();
      for (size_t column = 0; column < column_count(); ++column)
        collector_.add_datum(column, stored_value(column, row));
      collector_.end_rows(1);
    }
  }

  NullableDatum stored_value(size_t column, uint32_t row) const {
    NullableDatum datum{};
    datum.value = scan_->datum(attribute(column)->attnum - 1, row, datum.isnull);
    return datum;
  }

  void add_column(size_t column, uint32_t vector_rows) {
    codec::ColumnReader* stored = reader(column);
    if (stored != nullptr && append_whole(column, *stored, vector_rows)) return;
    for (const uint16_t row : visible_) collector_.add_datum(column, stored_value(column, row));
  }

  // False if the values need more than arithmetic or copying.
  bool append_whole(size_t column, codec::ColumnReader& stored, uint32_t vector_rows) {
    const Encoding& encoding = collector_.columns()[column].encoding;
    const codec::VectorInfo info = stored.info(vector_);
    const bool is_copy =
        encoding.method == Method::kBytes || (encoding.method == Method::kText && GetDatabaseEncoding() == PG_UTF8);
    if (is_copy && encoding.width == 0) {
      stored.decode_bytes(vector_, strings_.data());
      collector_.buffer(column).append_strings(keep_visible(strings_, vector_rows), visible_nulls(stored, info));
      return true;
    }
    if (!is_arithmetic(encoding, info)) return false;
    stored.decode_words(vector_, words_.data());
    const std::span<int64_t> words = keep_visible(words_, vector_rows);
    if (!shift_epoch(encoding.method, words)) return false;
    collector_.buffer(column).append_words(words, visible_nulls(stored, info));
    return true;
  }

  static bool is_arithmetic(const Encoding& encoding, const codec::VectorInfo& info) {
    if (encoding.method == Method::kDecimal)
      return info.form == codec::VectorForm::kScaled && info.scale == encoding.scale;
    return encoding.method == Method::kWord || encoding.method == Method::kDate || encoding.method == Method::kTime ||
           encoding.method == Method::kTimestamp;
  }

  static bool shift_epoch(Method method, std::span<int64_t> words) {
    if (method == Method::kDate) std::ranges::transform(words, words.begin(), export_date);
    if (method == Method::kTime)
      return std::ranges::all_of(words, [](int64_t word) { return export_time(word).has_value(); });
    if (method != Method::kTimestamp) return true;
    for (int64_t& word : words) {
      const std::optional<int64_t> ticks = export_timestamp(word);
      if (!ticks) return false;
      word = *ticks;
    }
    return true;
  }

  // Moves the visible rows to the front.
  template <class T>
  std::span<T> keep_visible(PerRow<T>& values, uint32_t vector_rows) const {
    if (visible_.size() < vector_rows) {
      for (size_t i = 0; i < visible_.size(); ++i) values[i] = values[visible_[i]];
    }
    return std::span(values).first(visible_.size());
  }

  const uint8_t* visible_nulls(codec::ColumnReader& stored, const codec::VectorInfo& info) {
    if (info.null_count == 0) return nullptr;
    codec::RowMask mask;
    stored.decode_nulls(vector_, mask);
    for (size_t i = 0; i < visible_.size(); ++i) nulls_[i] = mask.test(visible_[i]) ? 1 : 0;
    return nulls_.data();
  }

  TupleDesc descriptor_;
  Collector& collector_;
  access::BatchScan* scan_;
  Datum* tuple_values_;
  bool* tuple_nulls_;

  uint32_t vector_ = 0;
  std::span<const uint16_t> visible_;
  PerRow<uint16_t> row_numbers_{};
  PerRow<int64_t> words_{};
  PerRow<std::string_view> strings_{};
  PerRow<uint8_t> nulls_{};
};

}  // namespace

void collect_vectors(Relation table, Collector& collector) {
  pg::make<VectorSource>(CurrentMemoryContext, table, collector)->run();
}

}  // namespace colonnade::interchange
