#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <utility>

#include "pg/options/definitions.h"

extern "C" {
#include "commands/defrem.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"
}

namespace colonnade::pg {
namespace {

using codec::BloomMode;
using codec::Compression;
using codec::Effort;

bool is_word(const char* value, const char* word) { return pg_strcasecmp(value, word) == 0; }

// An option's value as the user wrote it, and the ways to read it.
struct Given {
  const char* name;
  const char* value;
  Oid table;

  [[noreturn]] void refuse(const char* allowed) const {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("invalid value for option \"%s\": \"%s\"", name, value), errdetail("Valid values are %s.", allowed));
  }

  int integer(int least, int most) const {
    int number = 0;
    if (!parse_int(value, &number, 0, nullptr) || number < least || number > most) {
      refuse(psprintf("between %d and %d", least, most));
    }
    return number;
  }

  template <class Enum>
  Enum choice(std::initializer_list<std::pair<const char*, Enum>> choices) const {
    const char* words = nullptr;
    for (const auto& [word, meaning] : choices) {
      if (is_word(value, word)) return meaning;
      words = words == nullptr ? word : psprintf("%s, %s", words, word);
    }
    refuse(words);
  }

  AttrNumber column(const char* column_name) const {
    const AttrNumber attnum = get_attnum(table, column_name);
    if (attnum <= 0) {
      ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
              errmsg("column \"%s\" named in option \"%s\" does not exist", column_name, name),
              errdetail("Valid values are auto, off, or a list of the columns of \"%s\".", get_rel_name(table)));
    }
    return attnum;
  }
};

void apply_bloom_filter(const Given& given, TableOptions& to) {
  to.encoding.bloom = is_word(given.value, "auto") ? BloomMode::kAuto : BloomMode::kOff;
  if (is_word(given.value, "auto") || is_word(given.value, "off")) return;
  List* columns = bloom_filter_columns(given.value);
  if (columns == NIL) given.refuse("auto, off, or a list of columns");
  foreach_ptr(char, column, columns) to.bloom_columns = bms_add_member(to.bloom_columns, given.column(column));
}

struct Definition {
  const char* name;
  void (*apply)(const Given& given, TableOptions& to);
};

// A new option is a row here, and a parameter of set_options() and reset_options() in sql/.
constexpr Definition kDefinitions[] = {
    {"stripe_row_limit",
     [](const Given& given, TableOptions& to) { to.stripe_row_limit = given.integer(1024, 1024 * 1024); }},
    {"compression",
     [](const Given& given, TableOptions& to) {
       to.encoding.compression = given.choice<Compression>(
           {{"none", Compression::kNone}, {"lz4", Compression::kLz4}, {"zstd", Compression::kZstd}});
     }},
    {"compression_level",
     [](const Given& given, TableOptions& to) { to.encoding.compression_level = given.integer(1, 22); }},
    {"encode_effort",
     [](const Given& given, TableOptions& to) {
       to.encoding.effort = given.choice<Effort>({{"full", Effort::kFull}, {"fast", Effort::kFast}});
     }},
    {"encoding_sample_rows",
     [](const Given& given, TableOptions& to) { to.encoding.sample_rows = given.integer(0, 1024 * 1024); }},
    {kBloomFilterOption, apply_bloom_filter},
    {kOrderByOption, [](const Given& given, TableOptions& to) { to.order_by = given.value; }},
};

const Definition* find_definition(const DefElem* option) {
  const auto* found = std::ranges::find_if(
      kDefinitions, [&](const Definition& definition) { return strcmp(definition.name, option->defname) == 0; });
  return option->defnamespace == nullptr && found != std::end(kDefinitions) ? found : nullptr;
}

}  // namespace

bool is_table_option(const DefElem* option) { return find_definition(option) != nullptr; }

void apply_option(DefElem* option, Oid table, TableOptions& result) {
  find_definition(option)->apply({option->defname, defGetString(option), table}, result);
}

List* bloom_filter_columns(const char* value) {
  if (is_word(value, "auto") || is_word(value, "off")) return NIL;
  List* columns = NIL;
  return SplitIdentifierString(pstrdup(value), ',', &columns) ? columns : NIL;
}

char* bloom_filter_value(List* columns) {
  if (columns == NIL) return pstrdup("off");
  StringInfoData value;
  initStringInfo(&value);
  foreach_ptr(char, column, columns) {
    const bool reads_as_mode = is_word(column, "auto") || is_word(column, "off");
    appendStringInfoString(&value, value.len == 0 ? "" : ", ");
    appendStringInfoString(&value, reads_as_mode ? psprintf("\"%s\"", column) : quote_identifier(column));
  }
  return value.data;
}

}  // namespace colonnade::pg
