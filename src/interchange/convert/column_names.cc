#include "interchange/convert/column_names.h"

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "interchange/convert/sql_type.h"
#include "interchange/data/describe.h"
#include "pg/boundary.h"
#include "pg/memory.h"

extern "C" {
#include "catalog/heap.h"
#include "catalog/namespace.h"
#include "mb/pg_wchar.h"
#include "parser/scansup.h"
}

namespace colonnade::interchange {
namespace {

bool converts_to_server_encoding(const std::string& utf8) {
  const int length = static_cast<int>(utf8.size());
  const int encoding = GetDatabaseEncoding();
  if (pg_encoding_verifymbstr(PG_UTF8, utf8.data(), length) != length) return false;
  if (encoding == PG_UTF8 || encoding == PG_SQL_ASCII) return true;
  const Oid conversion = FindDefaultConversionProc(PG_UTF8, encoding);
  const int room = length * MAX_CONVERSION_GROWTH + 1;
  auto* source = reinterpret_cast<unsigned char*>(pnstrdup(utf8.data(), length));
  return OidIsValid(conversion) &&
         pg_do_encoding_conversion_buf(conversion, PG_UTF8, encoding, source, length,
                                       pg::make_zeroed<unsigned char>(room), room, true) == length;
}

// Ordinary C++.
char* copy_of(const std::string& text) {
  return pg_call([&] { return pstrdup(text.c_str()); });
}

const char* column_name(const Field& field, size_t position) {
  if (field.name.empty()) return psprintf("column%zu", position + 1);
  char* name = converts_to_server_encoding(field.name) ? to_server_string(field.name) : copy_of(printable(field.name));
  truncate_identifier(name, static_cast<int>(strlen(name)), false);
  return name;
}

std::string numbered(const char* name, int number) {
  const std::string suffix = '_' + std::to_string(number);
  const int kept =
      pg_mbcliplen(name, static_cast<int>(strlen(name)), NAMEDATALEN - 1 - static_cast<int>(suffix.size()));
  return std::string(name, kept) + suffix;
}

// Ordinary C++.
void number_repeats(std::span<const char*> names, bool avoid_system_columns) {
  std::unordered_set<std::string> taken(names.begin(), names.end());
  std::unordered_map<std::string_view, int> last_numbers;
  for (const char*& name : names) {
    const auto [last, is_first] = last_numbers.try_emplace(name, 0);
    if (is_first && !(avoid_system_columns && SystemAttributeByName(name) != nullptr)) continue;
    std::string other = numbered(name, ++last->second);
    while (!taken.insert(other).second) other = numbered(name, ++last->second);
    name = copy_of(other);
  }
}

std::span<const char*> renamed(std::span<const char* const> names, bool avoid_system_columns) {
  const std::span result(pg::make_zeroed<const char*>(names.size()), names.size());
  std::ranges::copy(names, result.begin());
  number_repeats(result, avoid_system_columns);
  return result;
}

}  // namespace

std::span<const char*> column_names(std::span<const Field> fields) {
  const std::span names(pg::make_zeroed<const char*>(fields.size()), fields.size());
  for (size_t i = 0; i < fields.size(); ++i) names[i] = column_name(fields[i], i);
  return names;
}

std::span<const char*> distinct_names(std::span<const char* const> names) { return renamed(names, false); }
std::span<const char*> table_column_names(std::span<const char* const> names) { return renamed(names, true); }

}  // namespace colonnade::interchange
