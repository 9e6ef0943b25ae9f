// Reads Avro's container files, and the compressed forms of Iceberg's JSON. Ordinary C++.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <string>

namespace colonnade::interchange {

// Its members stay in order. Avro's bytes are strings here.
using Json = nlohmann::ordered_json;

// What the bytes break, as the end of a sentence. A wrong type or a missing member throws Json::exception instead.
struct BadMetadata {
  std::string problem;
  bool is_unsupported = false;
};

// Copying or comparing a value recurses, so its depth is bounded.
Json parse_json(std::string_view text);

// Either is refused if it grows beyond colonnade.file_memory_limit.
std::string gunzip(std::string_view bytes);
void for_each_avro_record(std::string_view file, const std::function<void(const Json& record)>& visit);

}  // namespace colonnade::interchange
