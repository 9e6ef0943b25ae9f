#include <exception>
#include <new>

#include "codec/value.h"
#include "pg/boundary.h"

namespace colonnade {
namespace {

void report(const Error& error) {
  ereport(ERROR, errcode(error.code), errmsg_internal("%s", error.message.c_str()),
          error.detail.empty() ? 0 : errdetail_internal("%s", error.detail.c_str()),
          error.hint.empty() ? 0 : errhint("%s", error.hint.c_str()));
}

void report(const codec::CorruptData& error) {
  ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED), errmsg("a colonnade table is damaged"),
          errdetail_internal("%s", error.what()));
}

// Always leaves by PgError.
void restate_as_pg_error() {
  try {
    throw;
  } catch (const PgError&) {
    throw;
  } catch (const Error& error) {
    pg_call([&] { report(error); });
  } catch (const codec::CorruptData& error) {
    pg_call([&] { report(error); });
  } catch (const std::bad_alloc&) {
    pg_call([] { ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory")); });
  } catch (const std::exception& error) {
    pg_call([&] { elog(ERROR, "%s", error.what()); });
  } catch (...) {
    pg_call([] { elog(ERROR, "unrecognized C++ exception"); });
  }
}

}  // namespace

void stage_error() noexcept {
  try {
    restate_as_pg_error();
  } catch (const PgError&) {
    return;
  }
}

}  // namespace colonnade
