#include "interchange/convert/json_text.h"

#include "interchange/convert/scalar.h"
#include "interchange/convert/sql_type.h"

extern "C" {
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/jsonfuncs.h"
#include "varatt.h"
}

namespace colonnade::interchange {
namespace {

void append_value(StringInfo out, const Field& field, Cell value);

void append_string(StringInfo out, std::string_view utf8) {
  const std::string_view text = to_server_encoding(utf8);
  escape_json_with_len(out, text.data(), static_cast<int>(text.size()));
}

void append_scalar(StringInfo out, const Field& field, Cell value) {
  JsonTypeCategory category{};
  Oid output = InvalidOid;
  json_categorize_type(natural_type(field).oid, false, &category, &output);
  text* json = DatumGetTextPP(datum_to_json(scalar_datum(field, value), category, output));
  appendBinaryStringInfo(out, VARDATA_ANY(json), static_cast<int>(VARSIZE_ANY_EXHDR(json)));
  pfree(json);
}

// JSON's keys are strings, so any other key goes as its own JSON text.
void append_key(StringInfo out, const Field& field, Cell key) {
  char* json = json_text(field, key);
  if (json[0] == '"') {
    appendStringInfoString(out, json);
  } else {
    escape_json(out, json);
  }
  pfree(json);
}

template <class AppendPart>
void append_parts(StringInfo out, std::string_view brackets, int64_t count, AppendPart append_part) {
  appendStringInfoChar(out, brackets[0]);
  for (int64_t i = 0; i < count; ++i) {
    CHECK_FOR_INTERRUPTS();
    if (i > 0) appendStringInfoString(out, ", ");
    append_part(i);
  }
  appendStringInfoChar(out, brackets[1]);
}

void append_list(StringInfo out, const Field& element, const Cell::Elements& elements) {
  append_parts(out, "[]", elements.count, [&](int64_t i) { append_value(out, element, elements[i]); });
}

void append_map(StringInfo out, const Field& entry, const Cell::Elements& entries) {
  append_parts(out, "{}", entries.count, [&](int64_t i) {
    append_key(out, entry.children[0], entries[i].member(0));
    appendStringInfoString(out, ": ");
    append_value(out, entry.children[1], entries[i].member(1));
  });
}

void append_struct(StringInfo out, const Field& field, Cell value) {
  append_parts(out, "{}", std::ssize(field.children), [&](int64_t i) {
    append_string(out, field.children[i].name);
    appendStringInfoString(out, ": ");
    append_value(out, field.children[i], value.member(i));
  });
}

void append_value(StringInfo out, const Field& field, Cell value) {
  switch (value.is_null() ? Kind::kNull : field.kind) {
    case Kind::kNull: appendStringInfoString(out, "null"); break;
    case Kind::kSigned: appendStringInfo(out, INT64_FORMAT, value.integer()); break;
    case Kind::kText: append_string(out, value.bytes()); break;
    case Kind::kList: append_list(out, field.children[0], value.elements()); break;
    case Kind::kMap: append_map(out, field.children[0], value.elements()); break;
    case Kind::kStruct: append_struct(out, field, value); break;
    case Kind::kUnion: append_value(out, field.children[value.variant_index()], value.variant()); break;
    default: append_scalar(out, field, value);
  }
}

}  // namespace

char* json_text(const Field& field, Cell value) {
  StringInfoData out;
  initStringInfo(&out);
  append_value(&out, field, value);
  return out.data;
}

}  // namespace colonnade::interchange
