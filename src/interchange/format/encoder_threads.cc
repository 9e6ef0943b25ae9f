#include "interchange/format/encoder_threads.h"

#include "pg/threads.h"

namespace colonnade::interchange {

template <class IsDone>
void EncoderThreads::run_tasks(IsDone is_done) {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return is_done() || !tasks_.empty(); });
    if (tasks_.empty()) return;
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task.run();
    lock.lock();
    if (tasks_.empty()) changed_.notify_all();
  }
}

EncoderThreads::EncoderThreads(int count) {
  const pg::BlockedSignals blocked;
  try {
    while (GetCapacity() < count) threads_.emplace_back([this] { run_tasks([this] { return ending_; }); });
  } catch (const std::exception&) {
    return;  // Fewer will do.
  }
}

EncoderThreads::~EncoderThreads() {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

arrow::Status EncoderThreads::SpawnReal(arrow::internal::TaskHints /*hints*/, arrow::internal::FnOnce<void()> work,
                                        arrow::StopToken /*stop*/, StopCallback&& on_failure) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back({std::move(work), std::move(on_failure)});
  changed_.notify_all();
  return arrow::Status::OK();
}

void EncoderThreads::help_with(const arrow::Future<>& task) {
  run_tasks([&] { return task.is_finished(); });
}

void EncoderThreads::Task::run() noexcept try { std::move(work)(); } catch (const std::bad_alloc&) {
  std::move(on_failure)(arrow::Status::OutOfMemory(""));
} catch (const std::exception& error) {
  std::move(on_failure)(arrow::Status::UnknownError(error.what()));
}

}  // namespace colonnade::interchange
