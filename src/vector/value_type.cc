#include "vector/value_type.h"

#include "pg/boundary.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/lsyscache.h"
}

namespace colonnade {

ValueType ValueType::of(Oid type) {
  return pg_call([type] {
    int16 length = 0;
    bool by_value = false;
    get_typlenbyval(type, &length, &by_value);
    const Oid base = getBaseType(type);
    if (base == NUMERICOID) return kNumericType;
    if (base == FLOAT4OID || base == FLOAT8OID) return ValueType{PhysicalType::kFloat, length};
    return ValueType{by_value ? PhysicalType::kWord : PhysicalType::kBytes, length};
  });
}

}  // namespace colonnade
