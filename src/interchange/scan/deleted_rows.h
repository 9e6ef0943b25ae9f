// Applies an Iceberg table's delete files to the batches of one data file after another. Ordinary C++.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "interchange/scan/scanned_file.h"

namespace colonnade::interchange {

class DeletedRows {
 public:
  DeletedRows(FileAccess& access, const FileList& list) : access_(access), list_(list) {}

  // The current memory context must last until the next call.
  void open(const ListedFile& file);
  void open_group(int group);
  // Clears the bits of the deleted ones among the group's next rows.
  void remove_from(int64_t first_in_file, uint32_t count, codec::RowMask& rows);

 private:
  // What a delete file holds. It serves many data files, and stays while there is room.
  struct Contents {
    std::unordered_map<std::string, std::vector<int64_t>> positions;
    std::unordered_set<std::string> keys;
    size_t bytes = 0;
  };

  // A file, read for some of an Iceberg table's fields.
  struct KeyReader {
    KeyReader(FileAccess& access, const FileList& list, const ListedFile& listed, std::vector<Field> wanted);

    std::string key_of(uint32_t row);

    std::vector<Field> fields;
    ScanColumns columns;
    ScannedFile file;
  };

  // The delete files that have the same key columns.
  struct Equality {
    std::unique_ptr<KeyReader> data;
    std::vector<const Contents*> lists;
    uint32_t next_row = 0;  // In the reader's batch.
    uint32_t rows = 0;
  };

  const Contents& contents_of(uint32_t place);

  FileAccess& access_;
  const FileList& list_;
  std::unordered_map<uint32_t, Contents> cache_;
  size_t cached_bytes_ = 0;
  std::vector<int64_t> positions_;
  std::map<std::vector<int>, Equality> equalities_;
};

}  // namespace colonnade::interchange
