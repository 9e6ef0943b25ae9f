#include "interchange/convert/decoder.h"

#include <array>

#include "interchange/convert/column_match.h"
#include "interchange/convert/converter.h"
#include "pg/memory.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"
}

namespace colonnade::interchange {
namespace {

// The levels of lists that one value of the type is exported as.
int list_levels(Oid type) {
  const Oid element = get_element_type(type);
  return OidIsValid(element) && get_array_type(element) == type ? 1 + list_levels(getBaseType(element)) : 0;
}

// How many levels of lists are the array's own. An element that is JSON or an array takes the inner ones itself.
int count_dimensions(const Field& list, Oid element) {
  int levels = 1;
  const Field* leaf = list.children.data();
  for (; leaf->kind == Kind::kList; leaf = leaf->children.data()) ++levels;
  if (is_json_type(element) && leaf->kind != Kind::kJson) return 1;
  return std::clamp(levels - list_levels(element), 1, MAXDIM);
}

const Field& descend(const Field& list, int levels) {
  const Field* element = &list;
  for (int level = 0; level < levels; ++level) element = element->children.data();
  return *element;
}

class ArrayDecoder final : public Decoder {
 public:
  ArrayDecoder(const Field& list, Oid array_type, SqlType element, const char* column)
      : Decoder({array_type, element.typmod}),
        dimensions_(count_dimensions(list, element.base().oid)),
        element_(descend(list, dimensions_), element, column),
        element_type_(element.oid) {
    get_typlenbyvalalign(element.oid, &length_, &by_value_, &alignment_);
  }

  Datum decode(Cell value) override {
    sizes_.fill(0);
    measure(value, 0);
    const int count = ArrayGetNItems(dimensions_, sizes_.data());
    if (count == 0 && sizes_[0] > 0) refuse_shape();  // An array cannot have rows without columns.
    values_ = pg::make_zeroed<Datum>(count);
    nulls_ = pg::make_zeroed<bool>(count);
    filled_ = 0;
    fill(value, 0);
    std::array<int, MAXDIM> lower_bounds{};
    lower_bounds.fill(1);
    return PointerGetDatum(construct_md_array(values_, nulls_, dimensions_, sizes_.data(), lower_bounds.data(),
                                              element_type_, length_, by_value_, alignment_));
  }

 private:
  [[noreturn]] static void refuse_shape() {
    ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR), errmsg("nested lists do not form a rectangular array"),
            errhint("A column of type jsonb can hold them."));
  }

  // The first list of each level sets that dimension's size.
  void measure(Cell list, int level) {
    if (level == dimensions_ || list.is_null()) return;
    const Cell::Elements elements = list.elements();
    sizes_[level] = static_cast<int>(std::min<int64_t>(elements.count, PG_INT32_MAX));
    if (elements.count > 0) measure(elements[0], level + 1);
  }

  void fill(Cell value, int level) {
    CHECK_FOR_INTERRUPTS();
    if (level == dimensions_) {
      const NullableDatum element = element_.convert(value);
      values_[filled_] = element.value;
      nulls_[filled_++] = element.isnull;
      return;
    }
    if (value.is_null() || value.elements().count != sizes_[level]) refuse_shape();
    const Cell::Elements elements = value.elements();
    for (int64_t i = 0; i < elements.count; ++i) fill(elements[i], level + 1);
  }

  int dimensions_;
  Converter element_;
  Oid element_type_;
  int16 length_ = 0;
  bool by_value_ = false;
  char alignment_ = 0;

  // Of the array being decoded.
  std::array<int, MAXDIM> sizes_{};
  Datum* values_ = nullptr;
  bool* nulls_ = nullptr;
  int filled_ = 0;
};

class CompositeDecoder final : public Decoder {
 public:
  CompositeDecoder(const Field& field, Oid type, const char* column)
      : Decoder({type}),
        descriptor_(lookup_rowtype_tupdesc_copy(type, -1)),
        member_of_(
            match_columns(field.children, descriptor_, live_attnums(descriptor_), {.by_position = field.is_tuple})),
        converters_(pg::make_zeroed<Converter*>(descriptor_->natts)) {
    static const Field absent;
    for (int i = 0; i < descriptor_->natts; ++i) {
      Form_pg_attribute attribute = TupleDescAttr(descriptor_, i);
      if (attribute->attisdropped) continue;
      converters_[i] = pg::make<Converter>(
          CurrentMemoryContext, member_of_[i] == kNoField ? absent : field.children[member_of_[i]],
          SqlType{attribute->atttypid, attribute->atttypmod}, psprintf("%s.%s", column, NameStr(attribute->attname)));
    }
  }

  Datum decode(Cell value) override {
    static const Array absent;
    auto* values = pg::make_zeroed<Datum>(descriptor_->natts);
    auto* nulls = pg::make_zeroed<bool>(descriptor_->natts);
    for (int i = 0; i < descriptor_->natts; ++i) {
      const Cell member = member_of_[i] == kNoField ? Cell(absent, 0) : value.member(member_of_[i]);
      const NullableDatum converted =
          converters_[i] != nullptr ? converters_[i]->convert(member) : NullableDatum{0, true};
      values[i] = converted.value;
      nulls[i] = converted.isnull;
    }
    return HeapTupleGetDatum(heap_form_tuple(descriptor_, values, nulls));
  }

 private:
  TupleDesc descriptor_;
  std::span<int> member_of_;
  Converter** converters_;  // Null for a dropped attribute.
};

}  // namespace

Decoder* make_array_decoder(const Field& list, Oid array_type, SqlType element, const char* column) {
  return pg::make<ArrayDecoder>(CurrentMemoryContext, list, array_type, element, column);
}

Decoder* make_composite_decoder(const Field& field, Oid composite_type, const char* column) {
  return pg::make<CompositeDecoder>(CurrentMemoryContext, field, composite_type, column);
}

}  // namespace colonnade::interchange
