#include "storage/background_encoder.h"

#include "codec/write/interruption.h"
#include "pg/boundary.h"
#include "pg/threads.h"

namespace colonnade::storage {
namespace {

std::atomic<int> running_threads = 0;
thread_local const std::atomic<bool>* own_work_is_abandoned = nullptr;

void stop_if_abandoned() {
  if (*own_work_is_abandoned) throw std::runtime_error("the row group is no longer wanted");
}

}  // namespace

bool BackgroundEncoder::is_available() { return running_threads < pg::most_helper_threads(); }

BackgroundEncoder::BackgroundEncoder(GroupBuilder& builder) : builder_(builder) {
  const pg::BlockedSignals blocked;
  threads_.reserve(builder.column_count());
  while (is_available() && std::ssize(threads_) < builder.column_count()) {
    ++running_threads;
    try {
      threads_.push_back(std::async(std::launch::async, [this] { run_thread(); }));
    } catch (const std::exception&) {
      --running_threads;
      return;  // Fewer will do.
    }
  }
}

void BackgroundEncoder::encode_columns() {
  for (int index = next_column_++; index < builder_.column_count(); index = next_column_++) {
    codec::allow_interruption();
    builder_.encode_column(index);
  }
}

void BackgroundEncoder::run_thread() noexcept {
  own_work_is_abandoned = &is_abandoned_;
  codec::interruption_check = stop_if_abandoned;
  try {
    encode_columns();
  } catch (const std::exception&) {
    next_column_ = builder_.column_count();
  }
  --running_threads;
}

void BackgroundEncoder::finish() {
  encode_columns();
  for (const std::future<void>& thread : threads_) {
    while (thread.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready) check_interrupts();
  }
}

}  // namespace colonnade::storage
