#include "interchange/scan/file_source.h"

#include "codec/row_masks.h"
#include "interchange/scan/listed_facts.h"

namespace colonnade::interchange {
namespace {

using exec::Counter;

MemoryContext new_memory() {
  return AllocSetContextCreate(CurrentMemoryContext, "colonnade file", ALLOCSET_DEFAULT_SIZES);
}

class InMemory {
 public:
  explicit InMemory(MemoryContext context) : outer_(MemoryContextSwitchTo(context)) {}
  InMemory(const InMemory&) = delete;
  InMemory& operator=(const InMemory&) = delete;
  ~InMemory() { MemoryContextSwitchTo(outer_); }

 private:
  MemoryContext outer_;
};

}  // namespace

FileSource::FileSource(Locate locate, ScanColumns columns, PlanState* node)
    : locate_(std::move(locate)),
      columns_(std::move(columns)),
      node_(node),
      file_memory_(pg_call(new_memory)),
      test_memory_(pg_call(new_memory)) {}

void FileSource::count(Counter which, size_t amount) const {
  if (node_ != nullptr) exec::count(*node_, which, amount);
}

void FileSource::prepare() {
  if (is_prepared_) return;
  const InMemory memory(file_memory_);
  const std::optional<ScanTarget> target = locate_();
  if (!target || access_ == nullptr || access_->location() != target->location) {
    deleted_.reset();
    list_.reset();
    versions_.clear();
    access_ = target ? std::make_shared<FileAccess>(target->location) : nullptr;
  }
  const auto rules_out = [this](const FileList& list, std::span<const ListedBounds> bounds) {
    return is_ruled_out(list, {.bounds = {bounds.begin(), bounds.end()}}, lasting_test_);
  };
  if (!list_ && splits_ != nullptr) list_ = file_list_from({shared_list(), splits_->list_bytes});
  if (!list_) {
    list_ = target ? list_files(access_, *target, columns_, rules_out) : FileList{};
    count(Counter::kManifestsSkipped, list_->manifests_skipped);
  }
  if (!list_->deletes.empty() && !deleted_) deleted_.emplace(*access_, *list_);
  is_prepared_ = true;
}

bool FileSource::is_ruled_out(const FileList& list, const ListedFile& file, const StretchTest& rules_out) {
  if (!rules_out) return false;
  check_interrupts();
  MemoryContextReset(test_memory_);
  std::optional<ListedFacts> facts;
  {
    const InMemory memory(test_memory_);
    facts.emplace(list, file, columns_);
  }
  return rules_out(*facts, 0, 0);
}

// Once all files have been taken, a process helps with those that are not done, from the last one back.
std::optional<size_t> FileSource::take_file() {
  const size_t files = list_->files.size();
  if (splits_ == nullptr) return next_file_ < files ? std::optional(next_file_++) : std::nullopt;
  if (const size_t file = is_helping_ ? files : splits_->next_file++; file < files) return file;
  for (is_helping_ = true; next_file_ < files;) {
    if (const size_t file = files - ++next_file_; progress_of(file) < kFileDone) return file;
  }
  return std::nullopt;
}

// Opening a remote file starts the request for its footer.
void FileSource::open_ahead(const StretchTest& rules_out) {
  constexpr size_t kFilesAhead = 4;
  if (splits_ != nullptr || !file_->input().is_remote()) return;
  for (next_ahead_ = std::max(next_ahead_, next_file_);
       ahead_.size() < kFilesAhead && next_ahead_ < list_->files.size(); ++next_ahead_) {
    const ListedFile& file = list_->files[next_ahead_];
    if (!is_ruled_out(*list_, file, rules_out)) ahead_[next_ahead_] = access_->open(file.file);
  }
}

bool FileSource::open_next_file(const StretchTest& rules_out) {
  close_file();
  while (const std::optional<size_t> number = take_file()) {
    const ListedFile& file = list_->files[*number];
    auto opened = ahead_.extract(*number);
    const bool is_skipped = is_ruled_out(*list_, file, rules_out);
    if (!is_helping_) count(is_skipped ? Counter::kFilesSkipped : Counter::kFilesRead);
    if (is_skipped && splits_ != nullptr) progress_of(*number) = kFileDone;
    if (is_skipped) continue;
    {
      const InMemory memory(file_memory_);
      file_.emplace(opened ? std::move(opened.mapped()) : access_->open(file.file), *list_, file, columns_,
                    list_->columns);
      if (deleted_) deleted_->open(file);
    }
    file_number_ = *number;
    check_version();
    next_group_ = 0;
    expected_group_ = -1;
    open_ahead(rules_out);
    return true;
  }
  return false;
}

void FileSource::check_version() {
  const auto version = uint32_t(file_->input().version());
  if (version == 0) return;
  std::atomic<uint32_t>& first = splits_ != nullptr ? shared_states()[file_number_].version : versions_[file_number_];
  if (const uint32_t before = first.exchange(version); before != 0 && before != version)
    throw_changed(list_->files[file_number_].file.path);
}

void FileSource::close_file() {
  if (file_) count(Counter::kBytesRead, file_->input().bytes_read());
  is_in_group_ = false;
  file_.reset();
  if (deleted_) deleted_->open({});
  MemoryContextReset(file_memory_);
}

void FileSource::expect_group_after(int group, const StretchTest& rules_out) {
  if (group + 1 == file_->group_count()) return;
  file_->open_group(group + 1);
  if (!rules_out || !rules_out(*file_, 0, 0)) {
    file_->expect_group();
    expected_group_ = group + 1;
  }
  file_->open_group(group);
}

bool FileSource::open_next_group(const StretchTest& rules_out) {
  const bool has_deletes = !list_->files[file_number_].deletes.empty();
  for (uint32_t group = 0;
       std::cmp_less(group = splits_ != nullptr ? progress_of(file_number_)++ : next_group_++, file_->group_count());) {
    check_interrupts();
    const int64_t rows = file_->rows_in(int(group));
    if (rows == 0) continue;
    file_->open_group(int(group));
    const auto known_rows = uint32_t(rows > 0 && rows <= UINT32_MAX && !has_deletes ? rows : 0);
    const bool is_skipped = rules_out && rules_out(*file_, codec::divide_up(known_rows, kBatchRows), known_rows);
    count(is_skipped ? Counter::kGroupsSkipped : Counter::kGroupsRead);
    if (is_skipped) continue;
    if (std::cmp_not_equal(expected_group_, group)) file_->expect_group();
    if (splits_ == nullptr && file_->input().is_remote()) expect_group_after(int(group), rules_out);
    if (has_deletes) deleted_->open_group(int(group));
    return true;
  }
  if (splits_ != nullptr) progress_of(file_number_) = kFileDone;
  return false;
}

const ScannedBatch* FileSource::next(const StretchTest& rules_out) {
  prepare();
  for (;;) {
    check_interrupts();
    while (!is_in_group_ || !file_->next_batch()) {
      is_in_group_ = file_ && open_next_group(rules_out);
      if (!is_in_group_ && !open_next_file(rules_out)) return nullptr;
    }
    scanned_ = {&*file_, &*file_, file_->size(), codec::RowMask::of_range(0, file_->size())};
    if (list_->files[file_number_].deletes.empty()) return &scanned_;
    deleted_->remove_from(file_->first_row_in_file(), file_->size(), scanned_.visible);
    scanned_.visible_count = codec::count_rows(scanned_.visible);
    if (scanned_.visible_count > 0) return &scanned_;
  }
}

void FileSource::end() {
  close_file();
  ahead_.clear();
  is_prepared_ = is_helping_ = false;
  next_file_ = next_ahead_ = 0;
}

size_t FileSource::splits_size() {
  prepare();
  list_bytes_ = to_bytes(*list_);
  return sizeof(Splits) + list_->files.size() * sizeof(FileState) + list_bytes_.size();
}

// Only the leader has the list by then.
void FileSource::attach_splits(void* memory) {
  splits_ = static_cast<Splits*>(memory);
  if (splits_ == nullptr || !list_) return;
  new (splits_) Splits{.files = uint32_t(list_->files.size()), .list_bytes = list_bytes_.size()};
  std::uninitialized_value_construct_n(shared_states(), splits_->files);
  std::exchange(list_bytes_, {}).copy(shared_list(), splits_->list_bytes);
}

void FileSource::reset_splits() {
  splits_->next_file = 0;
  for (size_t file = 0; file < splits_->files; ++file) progress_of(file) = 0;
}

}  // namespace colonnade::interchange
