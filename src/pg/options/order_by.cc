#include "pg/options/order_by.h"

#include "pg/memory.h"

extern "C" {
#include "nodes/parsenodes.h"
#include "parser/parse_oper.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace colonnade::pg {
namespace {

struct Term {
  char* column;
  bool descending;
  bool nulls_first;
};

class OrderParser {
 public:
  explicit OrderParser(const char* order) : order_(order), next_(order) {}

  Array<Term> parse() {
    Array<Term> terms;
    do {
      terms.push_back(term());
    } while (take(','));
    if (*next_ != '\0') refuse();
    return terms;
  }

 private:
  static bool is_name_character(char c) { return c != '\0' && c != ',' && c != '"' && !scanner_isspace(c); }

  [[noreturn]] void refuse() const {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("invalid sort order: \"%s\"", order_),
            errdetail(
                "Valid values are lists of columns, each with an optional ASC or DESC and NULLS FIRST or NULLS LAST."));
  }

  void skip_space() {
    while (scanner_isspace(*next_)) ++next_;
  }

  bool take(char c) {
    skip_space();
    if (*next_ != c) return false;
    ++next_;
    return true;
  }

  size_t word_length() {
    skip_space();
    size_t length = 0;
    while (is_name_character(next_[length])) ++length;
    return length;
  }

  bool take_word(const char* word) {
    const size_t length = word_length();
    if (length != strlen(word) || pg_strncasecmp(next_, word, length) != 0) return false;
    next_ += length;
    return true;
  }

  char* name() {
    if (const size_t length = word_length(); length > 0) {
      return downcase_truncate_identifier(std::exchange(next_, next_ + length), int(length), false);
    }
    if (!take('"')) refuse();
    StringInfo name = makeStringInfo();
    for (; next_[0] != '"' || next_[1] == '"'; next_ += *next_ == '"' ? 2 : 1) {
      if (*next_ == '\0') refuse();
      appendStringInfoChar(name, *next_);
    }
    ++next_;
    return name->data;
  }

  Term term() {
    Term term{name()};
    term.descending = !take_word("asc") && take_word("desc");
    term.nulls_first = term.descending;
    if (take_word("nulls")) {
      term.nulls_first = take_word("first");
      if (!term.nulls_first && !take_word("last")) refuse();
    }
    return term;
  }

  const char* order_;
  const char* next_;
};

// Null if the column has no order, unless it must.
SortKey* resolve(const Term& term, Oid table, bool must_sort) {
  const AttrNumber attnum = get_attnum(table, term.column);
  if (attnum <= 0) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
            errmsg("column \"%s\" of relation \"%s\" does not exist", term.column, get_rel_name(table)));
  }
  if (get_attgenerated(table, attnum) == ATTRIBUTE_GENERATED_VIRTUAL) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("cannot sort by virtual generated column \"%s\"", term.column));
  }
  Oid type = InvalidOid;
  int32 modifier = 0;
  Oid collation = InvalidOid;
  get_atttypetypmodcoll(table, attnum, &type, &modifier, &collation);
  Oid less = InvalidOid;
  Oid greater = InvalidOid;
  get_sort_group_operators(type, must_sort, false, must_sort, &less, nullptr, &greater, nullptr);
  if (!OidIsValid(less) || !OidIsValid(greater)) return nullptr;
  return make<SortKey>(CurrentMemoryContext,
                       SortKey{attnum, term.descending ? greater : less, collation, term.nulls_first});
}

List* resolve_terms(const char* order, Oid table, bool must_sort) {
  if (order == nullptr) return NIL;
  List* keys = NIL;
  for (const Term& term : OrderParser(order).parse()) {
    SortKey* key = resolve(term, table, must_sort);
    if (key == nullptr) break;
    keys = lappend(keys, key);
  }
  return keys;
}

}  // namespace

List* resolve_order(const char* order, Oid table) { return resolve_terms(order, table, true); }

List* resolve_sortable_prefix(const char* order, Oid table) { return resolve_terms(order, table, false); }

char* order_after(const char* order, const char* old_name, char* new_name) {
  StringInfo text = makeStringInfo();
  bool was_named = false;
  for (const Term& term : OrderParser(order).parse()) {
    const bool is_it = strcmp(term.column, old_name) == 0;
    was_named |= is_it;
    if (is_it && new_name == nullptr) break;
    appendStringInfo(text, "%s%s%s", text->len > 0 ? ", " : "", quote_identifier(is_it ? new_name : term.column),
                     term.descending ? " DESC" : "");
    if (term.nulls_first != term.descending)
      appendStringInfoString(text, term.nulls_first ? " NULLS FIRST" : " NULLS LAST");
  }
  return was_named ? text->data : nullptr;
}

}  // namespace colonnade::pg
