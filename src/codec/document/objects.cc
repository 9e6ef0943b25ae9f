#include "codec/document/objects.h"

namespace colonnade::codec {

bool read_object(std::string_view bytes, std::vector<Member>& members) {
  const uint32_t count = bytes.size() < jsonb::kWord ? UINT32_MAX : load<uint32_t>(bytes.data()) ^ jsonb::kObject;
  if (bytes.size() > jsonb::kSizeMask || jsonb::kWord * (1 + 2 * uint64_t{count}) > bytes.size()) return false;
  const std::string_view data = bytes.substr(jsonb::kWord * (1 + 2 * count));
  members.resize(count);
  uint32_t start = 0;
  for (uint32_t child = 0; child < 2 * count; ++child) {
    const auto entry = load<uint32_t>(bytes.data() + jsonb::kWord * (1 + child));
    const JsonType type = jsonb::type_in(entry);
    const uint32_t first = jsonb::first_byte(type, start);
    const uint32_t end = (entry & jsonb::kSizeMask) + (child % jsonb::kEndStride == 0 ? 0 : start);
    if (first > end || end > data.size() || entry != jsonb::entry_for(child, type, start, end) ||
        load_short(data.data() + start, first - start) != 0)
      return false;
    const std::string_view own(data.data() + first, end - first);
    if (child < count) {
      if (type != JsonType::kString || (child > 0 && !precedes(members[child - 1].key, own))) return false;
      members[child].key = own;
    } else {
      const bool has_bytes = type <= JsonType::kNumber || type == JsonType::kContainer;
      if (type > JsonType::kContainer || !(has_bytes || own.empty())) return false;
      members[child - count].value = {type, own};
    }
    start = end;
  }
  return start == data.size();
}

}  // namespace colonnade::codec
