// What the readers of the three formats share.
#pragma once

#include <arrow/record_batch.h>

#include <memory>
#include <vector>

#include "interchange/format/arrow_bridge.h"
#include "interchange/format/arrow_streams.h"
#include "interchange/io/reader.h"

namespace colonnade::interchange {

class ArrowReader : public Reader {
 public:
  void select(const std::vector<int>& fields) override { selected_ = fields; }

  // Arrow's formats have no count of their rows.
  double estimated_rows() override {
    constexpr int kUsualWidth = 16;
    double row_bytes = 1;
    for (const Field& field : fields_) row_bytes += field.width > 0 ? field.width : kUsualWidth;
    return static_cast<double>(source_->check(source_->GetSize())) / row_bytes;
  }

  const FileBatch* next() final {
    current_.reset();  // Its memory serves the next batch.
    current_ = source_->guard([&] { return read_batch(); });
    if (current_ == nullptr) return nullptr;
    source_->check(current_->Validate());
    if (current_->num_rows() < 0) source_->throw_damaged("A batch has a negative number of rows.");
    const bool has_all = current_->num_columns() == std::ssize(fields_);
    batch_.rows = current_->num_rows();
    batch_.columns.resize(fields_.size());
    for (int i = 0; i < std::ssize(selected_); ++i) {
      batch_.columns[selected_[i]] = from_arrow(*current_->column_data(has_all ? selected_[i] : i));
    }
    return &batch_;
  }

 protected:
  explicit ArrowReader(Input& input) : source_(std::make_shared<ArrowSource>(input)) {}

  // Null at the end. It has either all fields or the selected ones.
  virtual std::shared_ptr<arrow::RecordBatch> read_batch() = 0;

  std::shared_ptr<ArrowSource> source_;
  std::vector<int> selected_;

 private:
  std::shared_ptr<arrow::RecordBatch> current_;
  FileBatch batch_;
};

}  // namespace colonnade::interchange
