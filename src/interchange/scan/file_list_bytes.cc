// A FileList as bytes, which only processes of the same build exchange.
#include "interchange/scan/file_list.h"

namespace colonnade::interchange {
namespace {

template <class T>
auto members_of(T& value) {
  if constexpr (std::is_same_v<T, Field>) {
    return std::tie(value.name, value.id, value.kind, value.width, value.precision, value.scale, value.ticks_per_second,
                    value.zoned, value.type_name, value.children);
  } else {
    return value.fields();
  }
}

// Writes or reads, as `copy(place, size)` does.
template <class T, class Copy>
void transfer(T& value, Copy& copy) {
  if constexpr (std::is_scalar_v<T>) {
    copy(&value, sizeof value);
  } else if constexpr (requires { value.has_value(); }) {
    bool is_present = value.has_value();
    transfer(is_present, copy);
    if (is_present) transfer(value ? *value : value.emplace(), copy);
  } else if constexpr (requires { value.resize(0); }) {
    size_t size = value.size();
    transfer(size, copy);
    value.resize(size);
    if constexpr (std::is_same_v<T, std::string>) {
      copy(value.data(), size);
    } else {
      for (auto& member : value) transfer(member, copy);
    }
  } else {
    std::apply([&](auto&... members) { (transfer(members, copy), ...); }, members_of(value));
  }
}

}  // namespace

std::string to_bytes(FileList& list) {
  std::string bytes;
  auto write = [&](const void* place, size_t size) { bytes.append(static_cast<const char*>(place), size); };
  transfer(list, write);
  return bytes;
}

FileList file_list_from(std::string_view bytes) {
  FileList list;
  auto read = [&](void* place, size_t size) { bytes.remove_prefix(bytes.copy(static_cast<char*>(place), size)); };
  transfer(list, read);
  return list;
}

}  // namespace colonnade::interchange
