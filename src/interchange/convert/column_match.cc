#include "interchange/convert/column_match.h"

#include <algorithm>

#include "interchange/convert/sql_type.h"
#include "pg/memory.h"

extern "C" {
#include "catalog/pg_collation_d.h"
#include "utils/formatting.h"
}

namespace colonnade::interchange {
namespace {

struct Name {
  const char* exact;
  const char* folded;
  int partner = kNoField;

  static Name of(const char* name) { return {name, str_tolower(name, strlen(name), DEFAULT_COLLATION_OID)}; }
  bool is_free() const { return partner == kNoField; }
};

using Spelling = const char* Name::*;

// The one name of `names` that is still free and is spelled as `wanted` is.
Name* find_only(std::span<Name> names, const Name& wanted, Spelling spelling) {
  Name* found = nullptr;
  for (Name& name : names) {
    if (!name.is_free() || strcmp(name.*spelling, wanted.*spelling) != 0) continue;
    if (found != nullptr) {
      ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN), errmsg("column name \"%s\" is ambiguous", wanted.exact),
              errdetail("It could mean \"%s\" or \"%s\".", found->exact, name.exact),
              errhint("Rename a column, or match columns by position."));
    }
    found = &name;
  }
  return found;
}

class Matcher {
 public:
  Matcher(std::span<const Field> fields, TupleDesc target, List* attnums)
      : target_(target),
        in_file_(pg::make_zeroed<Name>(fields.size()), fields.size()),
        in_table_(pg::make_zeroed<Name>(list_length(attnums)), list_length(attnums)) {
    for (size_t i = 0; i < fields.size(); ++i) in_file_[i] = Name::of(column_name(fields[i], i));
    foreach_int(attnum, attnums) {
      in_table_[foreach_current_index(attnum)] = Name::of(NameStr(TupleDescAttr(target, attnum - 1)->attname));
    }
  }

  int field_of(int column) const { return in_table_[column].partner; }

  void pair_by_position() {
    for (size_t i = 0; i < std::min(in_file_.size(), in_table_.size()); ++i) pair(in_file_[i], in_table_[i]);
  }

  void pair_by_name(Spelling spelling) {
    for (Name& column : in_table_) {
      CHECK_FOR_INTERRUPTS();
      Name* field = column.is_free() ? find_only(in_file_, column, spelling) : nullptr;
      if (field != nullptr) pair(*field, *find_only(in_table_, *field, spelling));
    }
  }

  void require_every_column() const {
    const auto missing = std::ranges::find_if(in_table_, &Name::is_free);
    if (missing == in_table_.end()) return;
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN), errmsg("the file has no column \"%s\"", missing->exact),
            errdetail("Its columns are: %s.", file_columns()));
  }

  void require_every_field() const {
    const auto extra = std::ranges::find_if(in_file_, &Name::is_free);
    if (extra == in_file_.end()) return;
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN), errmsg("column \"%s\" of the file has no match", extra->exact),
            is_generated(*extra) ? errdetail("The table's column of that name is generated.") : 0,
            errhint("Add a column for it, or name the columns to load in a column list."));
  }

 private:
  void pair(Name& field, Name& column) {
    field.partner = static_cast<int>(&column - in_table_.data());
    column.partner = static_cast<int>(&field - in_file_.data());
  }

  bool is_generated(const Name& field) const {
    for (int i = 0; i < target_->natts; ++i) {
      Form_pg_attribute attribute = TupleDescAttr(target_, i);
      if (attribute->attgenerated != '\0' && pg_strcasecmp(NameStr(attribute->attname), field.exact) == 0) return true;
    }
    return false;
  }

  const char* file_columns() const {
    constexpr int kMaxLength = 1000;
    StringInfo list = makeStringInfo();
    for (const Name& field : in_file_) {
      if (list->len > kMaxLength) return psprintf("%s, and more", list->data);
      appendStringInfo(list, "%s\"%s\"", list->len == 0 ? "" : ", ", field.exact);
    }
    return list->data;
  }

  TupleDesc target_;
  std::span<Name> in_file_;
  std::span<Name> in_table_;
};

}  // namespace

std::span<int> match_columns(std::span<const Field> fields, TupleDesc target, List* attnums, MatchRule rule) {
  Matcher matcher(fields, target, attnums);
  if (rule.by_position) {
    matcher.pair_by_position();
  } else {
    matcher.pair_by_name(&Name::exact);
    matcher.pair_by_name(&Name::folded);
  }
  if (rule.listed) matcher.require_every_column();
  if (!rule.listed || rule.by_position) matcher.require_every_field();

  const std::span field_of(pg::make_zeroed<int>(target->natts), target->natts);
  std::ranges::fill(field_of, kNoField);
  foreach_int(attnum, attnums) field_of[attnum - 1] = matcher.field_of(foreach_current_index(attnum));
  return field_of;
}

List* live_attnums(TupleDesc descriptor) {
  List* attnums = NIL;
  for (int i = 0; i < descriptor->natts; ++i) {
    if (!TupleDescAttr(descriptor, i)->attisdropped) attnums = lappend_int(attnums, i + 1);
  }
  return attnums;
}

}  // namespace colonnade::interchange
