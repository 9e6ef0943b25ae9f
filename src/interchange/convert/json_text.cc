#include "interchange/convert/json_text.h"

#include <algorithm>
#include <cmath>

#include "interchange/convert/rounding.h"
#include "interchange/convert/scalar.h"
#include "interchange/convert/sql_type.h"
#include "interchange/convert/variant_json.h"
#include "pg/memory.h"

extern "C" {
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/jsonfuncs.h"
#include "varatt.h"
}

namespace colonnade::interchange {
namespace {

// JSON's keys are strings, so any other key goes as its own JSON text.
char* key_text(const Field& field, Cell key) {
  StringInfoData json;
  initStringInfo(&json);
  append_json(&json, field, key);
  char* text = pstrdup(json.data);
  if (text[0] != '"') {
    resetStringInfo(&json);
    escape_json(&json, text);
    text = pstrdup(json.data);
  }
  pfree(json.data);  // It takes a kilobyte, and a map may have very many keys.
  return text;
}

void refuse_repeats(std::span<const char*> keys) {
  const auto as_text = [](const char* key) { return std::string_view(key); };
  std::ranges::sort(keys, {}, as_text);
  const auto repeated = std::ranges::adjacent_find(keys, {}, as_text);
  if (repeated == keys.end()) return;
  ereport(ERROR, errcode(ERRCODE_DUPLICATE_JSON_OBJECT_KEY_VALUE),
          errmsg("a map has the key %s more than once", *repeated),
          errhint("A column of type json keeps every entry."));
}

class JsonWriter {
 public:
  JsonWriter(StringInfo out, bool unique_keys) : out_(out), unique_keys_(unique_keys) {}

  void append_value(const Field& field, Cell value) {
    switch (value.is_null() ? Kind::kNull : field.kind) {
      case Kind::kNull: appendStringInfoString(out_, "null"); break;
      case Kind::kSigned: appendStringInfo(out_, INT64_FORMAT, value.integer()); break;
      case Kind::kFloat: append_float(field, value); break;
      case Kind::kText: append_json_string(out_, value.bytes()); break;
      case Kind::kList: append_list(field.children[0], value.elements()); break;
      case Kind::kMap: append_map(field.children[0], value.elements()); break;
      case Kind::kStruct: append_struct(field, value); break;
      case Kind::kUnion: append_value(field.children[value.variant_index()], value.variant()); break;
      case Kind::kVariant: append_variant_json(out_, field, value); break;
      default: append_scalar(field, value);
    }
  }

 private:
  void append_scalar(const Field& field, Cell value) {
    JsonTypeCategory category{};
    Oid output = InvalidOid;
    json_categorize_type(natural_type(field).oid, false, &category, &output);
    text* json = DatumGetTextPP(datum_to_json(scalar_datum(field, value), category, output));
    appendBinaryStringInfo(out_, VARDATA_ANY(json), static_cast<int>(VARSIZE_ANY_EXHDR(json)));
    pfree(json);
  }

  void append_float(const Field& field, Cell value) {
    if (!std::isfinite(value.real())) return append_scalar(field, value);
    char* digits = shortest_text(scalar_datum(field, value), natural_type(field).oid);
    appendStringInfoString(out_, digits);
    pfree(digits);
  }

  template <class AppendPart>
  void append_parts(std::string_view brackets, int64_t count, AppendPart append_part) {
    appendStringInfoChar(out_, brackets[0]);
    for (int64_t i = 0; i < count; ++i) {
      CHECK_FOR_INTERRUPTS();
      if (i > 0) appendStringInfoString(out_, ", ");
      append_part(i);
    }
    appendStringInfoChar(out_, brackets[1]);
  }

  void append_list(const Field& element, const Cell::Elements& elements) {
    append_parts("[]", elements.count, [&](int64_t i) { append_value(element, elements[i]); });
  }

  void append_map(const Field& entry, const Cell::Elements& entries) {
    pg::Array<const char*> keys;
    append_parts("{}", entries.count, [&](int64_t i) {
      keys.push_back(key_text(entry.children[0], entries[i].member(0)));
      appendStringInfoString(out_, keys.back());
      appendStringInfoString(out_, ": ");
      append_value(entry.children[1], entries[i].member(1));
    });
    if (unique_keys_) refuse_repeats({keys.begin(), keys.size()});
  }

  void append_struct(const Field& field, Cell value) {
    append_parts(field.is_tuple ? "[]" : "{}", std::ssize(field.children), [&](int64_t i) {
      if (!field.is_tuple) {
        append_json_string(out_, field.children[i].name);
        appendStringInfoString(out_, ": ");
      }
      append_value(field.children[i], value.member(i));
    });
  }

  StringInfo out_;
  bool unique_keys_;
};

}  // namespace

char* json_text(const Field& field, Cell value, bool unique_keys) {
  StringInfoData out;
  initStringInfo(&out);
  JsonWriter(&out, unique_keys).append_value(field, value);
  return out.data;
}

void append_json(StringInfo out, const Field& field, Cell value) { JsonWriter(out, false).append_value(field, value); }

void append_json_string(StringInfo out, std::string_view utf8) {
  const std::string_view text = to_server_encoding(utf8);
  escape_json_with_len(out, text.data(), static_cast<int>(text.size()));
}

}  // namespace colonnade::interchange
