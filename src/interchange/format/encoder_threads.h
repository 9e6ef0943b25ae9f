// Threads on which libparquet encodes columns. They take no signals, and never call the server.
//
// Arrow's own pool would end the process when a task throws, and hangs for good if it fails to start a thread.
#pragma once

#include <arrow/util/thread_pool.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

namespace colonnade::interchange {

class EncoderThreads final : public arrow::internal::Executor {
 public:
  // Starts as many of `count` as the system allows, which may be none.
  explicit EncoderThreads(int count);
  // Finishes the tasks that are left.
  ~EncoderThreads() override;

  int GetCapacity() override { return static_cast<int>(threads_.size()); }
  // The caller runs tasks too, until one that was submitted here has ended.
  void help_with(const arrow::Future<>& task);

 private:
  struct Task {
    arrow::internal::FnOnce<void()> work;
    StopCallback on_failure;

    void run() noexcept;
  };

  arrow::Status SpawnReal(arrow::internal::TaskHints hints, arrow::internal::FnOnce<void()> work, arrow::StopToken stop,
                          StopCallback&& on_failure) override;
  template <class IsDone>
  void run_tasks(IsDone is_done);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  bool ending_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace colonnade::interchange
