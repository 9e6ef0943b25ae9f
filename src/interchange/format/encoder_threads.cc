#include "interchange/format/encoder_threads.h"

#include "pg/threads.h"

namespace colonnade::interchange {

EncoderThreads::EncoderThreads(int count) {
  const pg::BlockedSignals blocked;
  try {
    while (GetCapacity() < count) threads_.emplace_back([this] { run_tasks(); });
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
  changed_.notify_one();
  return arrow::Status::OK();
}

void EncoderThreads::run_tasks() {
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return ending_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task.run();
  }
}

void EncoderThreads::Task::run() noexcept try { std::move(work)(); } catch (const std::bad_alloc&) {
  std::move(on_failure)(arrow::Status::OutOfMemory(""));
} catch (const std::exception& error) {
  std::move(on_failure)(arrow::Status::UnknownError(error.what()));
}

}  // namespace colonnade::interchange
