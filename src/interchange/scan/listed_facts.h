#pragma once

#include "interchange/scan/described_batch.h"
#include "interchange/scan/file_list.h"
#include "interchange/scan/vector_maker.h"

namespace colonnade::interchange {

// The value that all rows of a file have in a column, if the list says so without a look at the file.
std::optional<Vector> listed_value(const FileList& list, const ListedFile& file, const ScanColumns& columns, int column,
                                   VectorMaker& maker, Arena& arena);

// A file or a manifest, as a stretch of which only the list's facts are known. Ordinary C++.
class ListedFacts final : public DescribedBatch {
 public:
  // The current memory context must last as long as this object.
  ListedFacts(const FileList& list, const ListedFile& file, const ScanColumns& columns);

 private:
  const ColumnFacts* facts_of(int column) override;
  Vector fetch(int index, Rows rows, Arena& arena) override;

  const FileList& list_;
  const ListedFile& file_;
  const ScanColumns& columns_;
  VectorMaker maker_;
  std::map<int, std::optional<ColumnFacts>> facts_;
};

// The field as it was when it had values of this width, since a type can be promoted.
Field as_written(Field field, std::optional<std::string_view> value);

}  // namespace colonnade::interchange
