#include "interchange_loader/interchange_library.h"

#include <dlfcn.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>

#include "pg/boundary.h"

extern "C" {
#include "utils/guc.h"
}

namespace colonnade::interchange_loader {
namespace {

constexpr int kDefaultMemoryLimitKb = 2 * 1024 * 1024;
int memory_limit_kb = kDefaultMemoryLimitKb;
bool round_file_values = false;

const Interchange* load_library() {
  const char* path = psprintf("%s/colonnade_interchange%s", pkglib_path, DLSUFFIX);
  if (access(path, F_OK) != 0) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("Parquet and Arrow support is not installed"),
            errdetail("The library \"%s\" does not exist.", path),
            errhint("Build and install colonnade where libarrow and libparquet are available."));
  }
  // Otherwise the allocator inside libarrow starts a thread, which could receive this backend's signals.
  setenv("JE_ARROW_MALLOC_CONF", "background_thread:false", 1);
  // Not through the server's loader: each parallel worker loads all that its leader has loaded that way.
  void* library = dlopen(path, RTLD_NOW);
  // A library without a stamp would not compare them.
  const bool is_stamped = library != nullptr && dlsym(library, "colonnade_interchange_build") != nullptr;
  void* entry = is_stamped ? dlsym(library, "colonnade_interchange") : nullptr;
  if (entry == nullptr) {
    const char* reason = dlerror();
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_FILE), errmsg("could not load library \"%s\": %s", path, reason));
  }
  return reinterpret_cast<decltype(&colonnade_interchange)>(entry)();
}

}  // namespace

const Interchange& interchange() {
  static const Interchange* library = nullptr;
  if (library == nullptr) library = load_library();
  return *library;
}

const Interchange& loaded_interchange() {
  return *pg_call([] { return &interchange(); });
}

int64_t file_memory_limit() { return int64_t{memory_limit_kb} * 1024; }

void define_file_settings() {
  DefineCustomIntVariable(
      "colonnade.file_memory_limit", "Sets the most memory for a Parquet or Arrow file.",
      "A file with a batch or page that needs more is refused, and an export writes smaller row groups.",
      &memory_limit_kb, kDefaultMemoryLimitKb, 1024, MAX_KILOBYTES, PGC_USERSET, GUC_UNIT_KB, nullptr, nullptr,
      nullptr);
  DefineCustomBoolVariable(kRoundingSetting, "Lets a file's values be rounded to fit their columns.",
                           "Otherwise a value that would lose digits is an error.", &round_file_values, false,
                           PGC_USERSET, 0, nullptr, nullptr, nullptr);
}

}  // namespace colonnade::interchange_loader
