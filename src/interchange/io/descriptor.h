#pragma once

#include <sys/types.h>

#include <string>

namespace colonnade::interchange {

// An open file that counts against the backend's limit. It needs no transaction, so it can be closed at any time.
class Descriptor {
 public:
  // `purpose` ends the error's message: "reading".
  Descriptor(const std::string& path, int flags, const char* purpose);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int get() const { return descriptor_; }

 private:
  int descriptor_;
};

// Throws the error in errno: could not `action` file "`path`".
[[noreturn]] void throw_file_error(const char* action, const std::string& path);

}  // namespace colonnade::interchange
