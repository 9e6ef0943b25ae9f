// The boundary between C++ exceptions and PostgreSQL's errors, which jump over destructors.
//
// A function is one of two kinds. A *server-style* function calls PostgreSQL freely, holds nothing with a destructor,
// and leaves cleanup to memory contexts and resource owners; exceptions may pass through it. Any other function
// reaches PostgreSQL and server-style functions only through pg_call(). Whatever PostgreSQL calls goes through
// pg_entry(), so that no exception reaches C.
#pragma once

#include <string>

#include "pg/preloading.h"
#include "pg/server.h"

namespace colonnade {

// Only a marker: the error stays, complete, on PostgreSQL's error stack. Only pg_entry() may stop it.
struct PgError {};

// An error for the user, thrown by code that holds destructors.
struct Error {
  int code;  // An ERRCODE_ constant.
  std::string message;
  std::string detail;
  std::string hint;
};

// Calls into PostgreSQL. `call` may be left by longjmp, so it must hold nothing with a destructor.
template <class F>
auto pg_call(F&& call) {
  const struct Handlers {
    sigjmp_buf* jump = PG_exception_stack;
    ErrorContextCallback* context = error_context_stack;
    ~Handlers() {
      PG_exception_stack = jump;
      error_context_stack = context;
    }
  } outer;
  MemoryContext memory = CurrentMemoryContext;
  const uint32 holdoff = InterruptHoldoffCount;
  sigjmp_buf jump;
  if (sigsetjmp(jump, 0) == 0) {
    PG_exception_stack = &jump;
    return call();
  }
  CurrentMemoryContext = memory;
  InterruptHoldoffCount = holdoff;  // ereport zeroed it, and each lock guard is about to decrement it.
  throw PgError{};
}

// Puts the exception being handled on PostgreSQL's error stack, without jumping out of the handler.
[[gnu::cold]] void stage_error() noexcept;

// The whole body of a callback: `return pg_entry([&] { ... });`. Free unless something is thrown.
template <class F>
auto pg_entry(F&& body) noexcept {
  try {
    return body();
  } catch (...) {
    stage_error();
  }
  InterruptHoldoffCount = 0;  // As PostgreSQL's handlers expect after any error.
  PG_RE_THROW();
}

template <auto Function>
struct Callback;

template <class Result, class... Args, Result (*Function)(Args...)>
struct Callback<Function> {
  static Result call(Args... args) noexcept {
    return pg_entry([&] { return Function(args...); });
  }
};

// `Function` inside pg_entry(), as a pointer to hand to PostgreSQL.
template <auto Function>
inline constexpr auto kCallback = &Callback<Function>::call;

inline void check_interrupts() {
  if (INTERRUPTS_PENDING_CONDITION()) [[unlikely]]
    pg_call(ProcessInterrupts);
}

}  // namespace colonnade

// Defines the SQL-callable symbol `name`, which runs `Datum function(FunctionCallInfo)` inside pg_entry().
#define COLONNADE_SQL_FUNCTION(name, function)     \
  extern "C" {                                     \
  PG_FUNCTION_INFO_V1(name);                       \
  Datum name(PG_FUNCTION_ARGS) {                   \
    colonnade::pg::require_preloading();           \
    return colonnade::kCallback<function>(fcinfo); \
  }                                                \
  }
