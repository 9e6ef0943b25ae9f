#include "interchange/convert/converter.h"

#include "interchange/convert/decoder.h"
#include "interchange/convert/json_text.h"
#include "interchange/convert/scalar.h"
#include "pg/memory.h"

extern "C" {
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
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

// Gives the type's input function a string, or a nested value's JSON.
class LiteralDecoder final : public Decoder {
 public:
  LiteralDecoder(const Field& field, SqlType type) : Decoder(type), field_(field) {
    Oid function = InvalidOid;
    getTypeInputInfo(type.oid, &function, &parameter_);
    fmgr_info(function, &input_);
  }

  Datum decode(Cell value) override {
    char* literal = field_.is_nested() ? json_text(field_, value) : to_server_string(value.bytes());
    return InputFunctionCall(&input_, literal, parameter_, type().typmod);
  }

 private:
  const Field& field_;
  FmgrInfo input_{};
  Oid parameter_ = InvalidOid;
};

template <class T, class... Args>
Decoder* make(Args&&... args) {
  return pg::make<T>(CurrentMemoryContext, std::forward<Args>(args)...);
}

bool is_string_type(Oid type) { return TypeCategory(type) == TYPCATEGORY_STRING; }
bool is_json_type(Oid type) { return type == JSONOID || type == JSONBOID; }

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

// `target` is not a domain.
Decoder* choose_decoder(const Field& field, SqlType target, const char* column) {
  if (field.is_nested()) return nested_decoder(field, target, column);
  if (field.kind == Kind::kNull) return make<ScalarDecoder>(field, target.oid);
  if (field.kind == Kind::kBinary) return binary_decoder(field, target);
  const Oid natural = natural_type(field).oid;
  const bool is_literal = (field.kind == Kind::kText || field.kind == Kind::kJson) && target.oid != natural;
  return is_literal ? make<LiteralDecoder>(field, target) : make<ScalarDecoder>(field, natural);
}

}  // namespace

Converter::Converter(const Field& field, SqlType target, const char* column)
    : decoder_(choose_decoder(field, target.base(), column)) {
  const SqlType decoded = decoder_->type();
  if (decoded == target) return;
  CaseTestExpr* argument = makeNode(CaseTestExpr);
  argument->typeId = decoded.oid;
  argument->typeMod = decoded.typmod;
  argument->collation = get_typcollation(decoded.oid);
  Node* cast = coerce_to_target_type(nullptr, reinterpret_cast<Node*>(argument), decoded.oid, target.oid, target.typmod,
                                     COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
  if (cast == nullptr) {
    ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH), errmsg("cannot import column \"%s\"", column),
            errdetail("The file has type %s, which reads as %s and cannot be assigned to %s.", field.type_name.c_str(),
                      natural_type(field).name(), target.name()),
            errhint("Change the column's type, or leave it out of the column list."));
  }
  assign_expr_collations(nullptr, cast);
  cast_ = ExecInitExpr(expression_planner(reinterpret_cast<Expr*>(cast)), nullptr);
  cast_argument_ = CreateStandaloneExprContext();
}

NullableDatum Converter::convert(Cell value) const {
  NullableDatum result{.isnull = value.is_null()};
  if (!result.isnull) result.value = decoder_->decode(value);
  if (cast_ == nullptr) return result;
  // NULL too, since a domain may refuse it.
  cast_argument_->caseValue_datum = result.value;
  cast_argument_->caseValue_isNull = result.isnull;
  result.value = ExecEvalExpr(cast_, cast_argument_, &result.isnull);
  return result;
}

}  // namespace colonnade::interchange
