#pragma once

#include <atomic>

#include "exec/node/counters.h"
#include "interchange/scan/deleted_rows.h"

namespace colonnade::interchange {

// The rows of Parquet or Arrow files, or of an Iceberg table. Processes share them out by the row group.
class FileSource final : public ScanSource {
 public:
  // Is asked at the start of each run. Empty for no rows.
  using Locate = std::function<std::optional<ScanTarget>()>;
  // `node` gets the counts, and may be null. The current memory context must last as long as the source.
  FileSource(Locate locate, ScanColumns columns, PlanState* node);

  const ScannedBatch* next(const StretchTest& rules_out) override;
  void end() override;
  void set_lasting_test(const StretchTest& rules_out) override { lasting_test_ = rules_out; }
  void identify(uint32_t /*row*/, TupleTableSlot* /*slot*/) override {}
  bool may_describe_deleted_rows() override { return !list_ || !list_->deletes.empty(); }

  size_t splits_size() override;
  void attach_splits(void* memory) override;
  void reset_splits() override;

  const ScanColumns& columns() const { return columns_; }

 private:
  // Shared memory has this, then the state of each file, and then the list.
  struct Splits {
    std::atomic<uint32_t> next_file;
    uint32_t files;
    size_t list_bytes;
  };
  struct FileState {
    std::atomic<uint32_t> next_group;
    std::atomic<uint32_t> version;  // As its first reader found it, or 0.
  };
  static constexpr uint32_t kFileDone = UINT32_MAX / 2;

  FileState* shared_states() const { return reinterpret_cast<FileState*>(splits_ + 1); }
  std::atomic<uint32_t>& progress_of(size_t file) const { return shared_states()[file].next_group; }
  char* shared_list() const { return reinterpret_cast<char*>(shared_states() + splits_->files); }

  void count(exec::Counter which, size_t amount = 1) const;
  void prepare();
  bool is_ruled_out(const FileList& list, const ListedFile& file, const StretchTest& rules_out);
  std::optional<size_t> take_file();
  void open_ahead(const StretchTest& rules_out);
  bool open_next_file(const StretchTest& rules_out);
  void check_version();
  void close_file();
  void expect_group_after(int group, const StretchTest& rules_out);
  bool open_next_group(const StretchTest& rules_out);

  Locate locate_;
  ScanColumns columns_;
  PlanState* node_;
  StretchTest lasting_test_;
  MemoryContext file_memory_;
  MemoryContext test_memory_;

  bool is_prepared_ = false;
  std::shared_ptr<FileAccess> access_;
  std::optional<FileList> list_;  // It stays for as long as the path does, so that each run has the same rows.
  std::optional<DeletedRows> deleted_;
  std::map<size_t, std::atomic<uint32_t>> versions_;  // Without splits.
  Splits* splits_ = nullptr;
  std::string list_bytes_;

  size_t next_file_ = 0;     // With splits: how many of the last ones it has offered to help with.
  bool is_helping_ = false;  // Another process took the file first.
  size_t next_ahead_ = 0;
  std::map<size_t, std::unique_ptr<Input>> ahead_;
  size_t file_number_ = 0;
  std::optional<ScannedFile> file_;
  uint32_t next_group_ = 0;
  int expected_group_ = -1;
  bool is_in_group_ = false;
  ScannedBatch scanned_;
};

}  // namespace colonnade::interchange
