#include "interchange/convert/column_match.h"

#include <algorithm>

#include "interchange/convert/column_names.h"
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
  const char* renamed;  // In a file, the name that create_table_from() gives it instead, or else empty.
  int partner = kNoField;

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
      : fields_(fields),
        target_(target),
        in_file_(pg::make_zeroed<Name>(fields.size()), fields.size()),
        in_table_(pg::make_zeroed<Name>(list_length(attnums)), list_length(attnums)) {
    const std::span<const char*> names = column_names(fields);
    const std::span<const char*> renamed = table_column_names(names);
    for (size_t i = 0; i < fields.size(); ++i) {
      in_file_[i] = {names[i], folded_name(names[i]), renamed[i] != names[i] ? renamed[i] : ""};
    }
    foreach_int(attnum, attnums) {
      const char* name = NameStr(TupleDescAttr(target, attnum - 1)->attname);
      in_table_[foreach_current_index(attnum)] = {name, folded_name(name), name};
    }
  }

  int field_of(int column) const { return in_table_[column].partner; }

  // Folders have no position among the columns, so they go by name. Their fields come last.
  void pair_by_position() {
    const auto own = static_cast<size_t>(std::ranges::count(fields_, false, &Field::is_from_folder));
    pair_by_name(in_file_.subspan(own));
    size_t field = 0;
    for (Name& column : in_table_) {
      if (column.is_free() && field < own) pair(in_file_[field++], column);
    }
  }

  void pair_by_name() { pair_by_name(in_file_); }

  void require_every_column() const {
    const auto missing = std::ranges::find_if(in_table_, &Name::is_free);
    if (missing == in_table_.end()) return;
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN), errmsg("the file has no column \"%s\"", missing->exact),
            errdetail("Its columns are: %s.", file_columns()));
  }

  void require_every_field() const {
    for (size_t i = 0; i < fields_.size(); ++i) {
      const Name& extra = in_file_[i];
      if (!extra.is_free() || fields_[i].is_dispensable) continue;
      ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN), errmsg("column \"%s\" of the file has no match", extra.exact),
              is_generated(extra)         ? errdetail("The table's column of that name is generated.")
              : fields_[i].is_from_folder ? errdetail("It comes from the name of a folder.")
                                          : 0,
              errhint("Add a column for it, or name the columns to load in a column list."));
    }
  }

 private:
  void pair_by_name(std::span<Name> fields) {
    for (const Spelling spelling : {&Name::renamed, &Name::exact, &Name::folded}) {
      for (Name& column : in_table_) {
        CHECK_FOR_INTERRUPTS();
        Name* field = column.is_free() ? find_only(fields, column, spelling) : nullptr;
        if (field != nullptr) pair(*field, *find_only(in_table_, *field, spelling));
      }
    }
  }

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

  std::span<const Field> fields_;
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
    matcher.pair_by_name();
  }
  if (rule.listed && !rule.may_lack_listed) matcher.require_every_column();
  if (!rule.listed || rule.by_position) matcher.require_every_field();

  const std::span field_of(pg::make_zeroed<int>(target->natts), target->natts);
  std::ranges::fill(field_of, kNoField);
  foreach_int(attnum, attnums) field_of[attnum - 1] = matcher.field_of(foreach_current_index(attnum));
  return field_of;
}

const char* folded_name(const char* name) { return str_tolower(name, strlen(name), DEFAULT_COLLATION_OID); }

List* live_attnums(TupleDesc descriptor) {
  List* attnums = NIL;
  for (int i = 0; i < descriptor->natts; ++i) {
    if (!TupleDescAttr(descriptor, i)->attisdropped) attnums = lappend_int(attnums, i + 1);
  }
  return attnums;
}

}  // namespace colonnade::interchange
