#pragma once

#include <arrow/filesystem/filesystem.h>

#include "interchange/io/file_access.h"

namespace colonnade::interchange {

// A client of S3, and its failures as our errors. Ordinary C++.
class Connection {
 public:
  // The last one is kept, with its open sockets.
  static std::shared_ptr<Connection> to(const StoreSettings& settings);

  // For the threads of requests.
  const std::shared_ptr<arrow::fs::FileSystem>& client() const { return client_; }
  // Without its scheme. Throws unless it names a bucket.
  static std::string key_of(const std::string& path);

  // `action` is as in: could not `action` "path".
  void check(const arrow::Status& status, const char* action, const std::string& path) const;
  template <class T>
  const T& check(const arrow::Result<T>& result, const char* action, const std::string& path) const {
    check(result.status(), action, path);
    return *result;
  }

 private:
  StoreSettings settings_;
  std::shared_ptr<arrow::fs::FileSystem> client_;
};

}  // namespace colonnade::interchange
