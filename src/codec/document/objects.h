// Takes an object of jsonb apart, and puts it together again with the same bytes.
#pragma once

#include <vector>

#include "codec/document/jsonb.h"

namespace colonnade::codec {

struct Member {
  std::string_view key;
  JsonValue value;
};

// False unless it is an object, and ObjectWriter would write just these bytes for its members.
bool read_object(std::string_view bytes, std::vector<Member>& members);

// Takes all keys, in their order, and then their values. ByteSource::kSlack bytes after each are loaded, and as many
// after the object's end stored.
class ObjectWriter {
 public:
  // What a member takes at most, beyond its key and its value.
  static constexpr size_t kMemberBytes = 3 * jsonb::kWord;

  ObjectWriter(uint8_t* out, uint32_t members)
      : entries_(out + jsonb::kWord), data_(entries_ + jsonb::kWord * 2 * members) {
    store(out, members | jsonb::kObject);
  }

  uint8_t* end() const { return data_ + size_; }

  static uint8_t* copy(std::string_view bytes, uint8_t* to) {
    bytes.size() <= ByteSource::kSlack ? std::memcpy(to, bytes.data(), ByteSource::kSlack)
                                       : std::memcpy(to, bytes.data(), bytes.size());
    return to + bytes.size();
  }

  void add_key(std::string_view key) { add({JsonType::kString, key}); }
  void add(const JsonValue& value) {
    add(value.type, [&](uint8_t* to) { return value.bytes.empty() ? to : copy(value.bytes, to); });
  }
  // `write(place)` puts its bytes there, and returns their end.
  template <class Write>
  void add(JsonType type, Write write) {
    store(end(), uint32_t{0});
    const auto size = static_cast<uint32_t>(write(data_ + jsonb::first_byte(type, size_)) - data_);
    store(entries_ + jsonb::kWord * children_, jsonb::entry_for(children_, type, size_, size));
    size_ = size;
    ++children_;
  }

  // In place of the keys: what another writer had made of the same ones.
  void take_keys(std::string_view head, uint32_t members) {
    size_ = copy(head, entries_ - jsonb::kWord) - data_;
    children_ = members;
  }

 private:
  uint8_t* entries_;
  uint8_t* data_;
  uint32_t size_ = 0;
  uint32_t children_ = 0;
};

}  // namespace colonnade::codec
