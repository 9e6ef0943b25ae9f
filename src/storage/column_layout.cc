#include "storage/column_layout.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/lsyscache.h"
}

namespace colonnade::storage {

codec::ValueKind value_kind(Form_pg_attribute attribute) {
  switch (attribute->attisdropped ? InvalidOid : getBaseType(attribute->atttypid)) {
    case FLOAT4OID: return codec::ValueKind::kFloat32;
    case FLOAT8OID: return codec::ValueKind::kFloat64;
    case NUMERICOID: return codec::ValueKind::kNumeric;
    default: return attribute->attbyval ? codec::ValueKind::kInteger : codec::ValueKind::kBytes;
  }
}

bool holds_exact_numbers(Form_pg_attribute attribute) {
  const Oid type = attribute->attisdropped ? InvalidOid : getBaseType(attribute->atttypid);
  return type == INT2OID || type == INT4OID || type == INT8OID || type == NUMERICOID;
}

bool holds_documents(Form_pg_attribute attribute) {
  return !attribute->attisdropped && attribute->attlen == -1 && getBaseType(attribute->atttypid) == JSONBOID;
}

}  // namespace colonnade::storage
