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

// Takes all keys, in their order, and then their values.
class ObjectWriter {
 public:
  ObjectWriter(ByteBuffer& out, uint32_t members) : out_(out), entries_(out.size() + jsonb::kWord) {
    store(out.extend(jsonb::kWord * (1 + 2 * members)), members | jsonb::kObject);
    data_ = out.size();
  }

  void add_key(std::string_view key) { add({JsonType::kString, key}); }
  void add(const JsonValue& value) {
    add(value.type, [&] { out_.append(value.bytes); });
  }
  // `append()` writes its bytes.
  template <class Append>
  void add(JsonType type, Append append) {
    const auto start = static_cast<uint32_t>(out_.size() - data_);
    if (const uint32_t padding = jsonb::first_byte(type, start) - start; padding != 0)
      store(out_.extend(padding), uint32_t{0});
    append();
    store(out_.data() + entries_ + jsonb::kWord * children_,
          jsonb::entry_for(children_, type, start, out_.size() - data_));
    ++children_;
  }

 private:
  ByteBuffer& out_;
  size_t entries_;
  size_t data_;
  uint32_t children_ = 0;
};

}  // namespace colonnade::codec
