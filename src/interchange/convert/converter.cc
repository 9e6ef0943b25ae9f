#include "interchange/convert/converter.h"

#include "interchange/convert/decoder.h"
#include "interchange/convert/json_text.h"
#include "interchange/convert/scalar.h"
#include "interchange/convert/variant_json.h"
#include "pg/memory.h"

extern "C" {
#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"
}

namespace colonnade::interchange {
namespace {

class ScalarDecoder final : public Decoder {
 public:
  ScalarDecoder(const Field& field, Oid type) : Decoder({type}), field_(field) {}

  Datum decode(Cell value) override { return scalar_datum(field_, value); }

 private:
  const Field& field_;
};

class UuidDecoder final : public Decoder {
 public:
  UuidDecoder() : Decoder({UUIDOID}) {}

  Datum decode(Cell value) override {
    return UUIDPGetDatum(pg::make<pg_uuid_t>(CurrentMemoryContext, load<pg_uuid_t>(value.bytes().data())));
  }
};

class UtcTimeDecoder final : public Decoder {
 public:
  explicit UtcTimeDecoder(const Field& field) : Decoder({TIMETZOID}), field_(field) {}

  Datum decode(Cell value) override {
    const TimeTzADT time{.time = DatumGetTimeADT(scalar_datum(field_, value)), .zone = 0};
    return TimeTzADTPGetDatum(pg::make<TimeTzADT>(CurrentMemoryContext, time));
  }

 private:
  const Field& field_;
};

// Gives the type's input function a string, a float's digits, or a nested value's JSON.
class LiteralDecoder final : public Decoder {
 public:
  LiteralDecoder(const Field& field, SqlType type) : Decoder(type), field_(field) {
    Oid function = InvalidOid;
    getTypeInputInfo(type.oid, &function, &parameter_);
    fmgr_info(function, &input_);
  }

  Datum decode(Cell value) override {
    char* text = literal(value);
    const Datum result = InputFunctionCall(&input_, text, parameter_, type().typmod);
    if (is_temporal_) check_temporal_literal(text, result, type().oid);
    return result;
  }

 private:
  char* literal(Cell value) const {
    if (field_.is_nested()) return json_text(field_, value, type().oid == JSONBOID);
    if (field_.kind == Kind::kFloat) return shortest_text(scalar_datum(field_, value), natural_type(field_).oid);
    return to_server_string(value.bytes());
  }

  const Field& field_;
  bool is_temporal_ = TypeCategory(type().oid) == TYPCATEGORY_DATETIME;
  FmgrInfo input_{};
  Oid parameter_ = InvalidOid;
};

template <class T, class... Args>
Decoder* make(Args&&... args) {
  return pg::make<T>(CurrentMemoryContext, std::forward<Args>(args)...);
}

// Older writers don't mark their strings, JSON or UUIDs as such.
Decoder* binary_decoder(const Field& field, SqlType target) {
  if (target.oid == UUIDOID && field.width == UUID_LEN) return make<UuidDecoder>();
  if (is_string_type(target.oid) || is_json_type(target.oid) || type_is_enum(target.oid)) {
    return make<LiteralDecoder>(field, target);
  }
  return make<ScalarDecoder>(field, BYTEAOID);
}

Decoder* nested_decoder(const Field& field, SqlType target, const char* column) {
  if (is_json_type(target.oid) || is_string_type(target.oid)) return make<LiteralDecoder>(field, target);
  if (field.kind == Kind::kStruct && get_typtype(target.oid) == TYPTYPE_COMPOSITE) {
    return make_composite_decoder(field, target.oid, column);
  }
  if (field.kind == Kind::kList || field.kind == Kind::kMap) {
    // Some other type may have a cast from an array, as vectors do.
    const SqlType array = type_is_array(target.oid) ? target : natural_type(field);
    const Oid element = get_element_type(array.oid);
    if (OidIsValid(element)) return make_array_decoder(field, get_array_type(element), {element, array.typmod}, column);
  }
  return make<LiteralDecoder>(field, SqlType{JSONBOID});
}

// An input function would round to such a modifier unseen, so it is left to the cast.
SqlType without_rounding(SqlType type) {
  return {type.oid, type.oid == NUMERICOID || TypeCategory(type.oid) == TYPCATEGORY_DATETIME ? -1 : type.typmod};
}

// `target` is not a domain.
Decoder* choose_decoder(const Field& field, SqlType target, const char* column) {
  if (field.is_nested()) return nested_decoder(field, target, column);
  if (field.kind == Kind::kNull) return make<ScalarDecoder>(field, target.oid);
  if (field.kind == Kind::kBinary) return binary_decoder(field, target);
  if (field.is_utc && target.oid == TIMETZOID && field.kind == Kind::kTime) return make<UtcTimeDecoder>(field);
  if (field.is_utc && field.kind == Kind::kTimestamp) {
    return make<ScalarDecoder>(field, target.oid == TIMESTAMPTZOID ? Oid{TIMESTAMPTZOID} : Oid{TIMESTAMPOID});
  }
  const Oid natural = natural_type(field).oid;
  const bool is_literal = (field.kind == Kind::kText || field.kind == Kind::kJson) && target.oid != natural;
  // The casts from floats to these keep too few digits.
  const bool needs_digits = field.kind == Kind::kFloat && (target.oid == NUMERICOID || is_string_type(target.oid));
  if (is_literal || needs_digits) return make<LiteralDecoder>(field, without_rounding(target));
  return make<ScalarDecoder>(field, natural);
}

}  // namespace

Converter::Converter(const Field& field, SqlType target, const char* column)
    : field_(field), decoder_(choose_decoder(field, target.base(), column)) {
  const SqlType decoded = decoder_->type();
  if (decoded == target) return;
  cast_ = Cast::find(decoded, target, COERCION_ASSIGNMENT);
  if (!cast_) {
    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH), errmsg("cannot import column \"%s\"", column),
            errdetail("The file has type %s, which reads as %s and cannot be assigned to %s.", field.type_name.c_str(),
                      natural_type(field).name(), target.name()),
            errhint("Change the column's type, or leave it out of the column list."));
  }
  const SqlType natural = natural_type(field);
  guard_ = RoundingGuard::for_cast(natural.oid == decoded.oid ? natural : decoded, target.base());
}

NullableDatum Converter::convert(Cell value) const {
  NullableDatum decoded{.isnull = value.is_null() || (field_.has_one_null && holds_null(field_, value))};
  if (!decoded.isnull) decoded.value = decoder_->decode(value);
  if (!cast_) return decoded;
  const NullableDatum result = cast_->apply(decoded);  // NULL too, since a domain may refuse it.
  if (guard_ && !result.isnull) guard_->check(decoded.value, result.value);
  return result;
}

}  // namespace colonnade::interchange
