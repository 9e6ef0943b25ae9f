// Runs each call to an object store on a thread of its own, so that the backend can be cancelled while it waits. A call
// that is given up goes on to its own timeout, and so must own all that it uses. Ordinary C++.
#pragma once

#include <atomic>
#include <future>
#include <thread>

#include "pg/boundary.h"
#include "pg/threads.h"

namespace colonnade::interchange {

// Set by the backend once it no longer waits for a write, which must then not be tried again.
using GivenUp = std::shared_ptr<std::atomic<bool>>;
// That of the thread's own call, or null.
inline thread_local GivenUp own_given_up;

template <class Call>
auto start_request(Call call) {
  std::packaged_task task(std::move(call));
  auto result = task.get_future().share();
  const pg::BlockedSignals blocked;
  std::thread(std::move(task)).detach();
  return result;
}

template <class T>
const T& wait_for(const std::shared_future<T>& request) {
  constexpr std::chrono::milliseconds kPatience{10};
  while (request.wait_for(kPatience) != std::future_status::ready) check_interrupts();
  return request.get();
}

template <class Call>
auto run_request(Call call) {
  return std::invoke_result_t<Call>(wait_for(start_request(std::move(call))));
}

}  // namespace colonnade::interchange
