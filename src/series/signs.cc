#include "series/signs.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_type_d.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "utils/array.h"
#include "utils/fmgrprotos.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "utils/multirangetypes.h"
#include "utils/rangetypes.h"
#include "utils/typcache.h"
}

namespace colonnade::series {
namespace {

class Signs {
 public:
  uint64_t hash() const { return hash_; }

  void add(Datum value, Oid declared_type) {
    check_stack_depth();
    const Oid type = getBaseType(declared_type);
    if (type == NUMERICOID) {
      const Datum zero = NumericGetDatum(int64_to_numeric(0));
      hash_ = murmurhash64(hash_ + (DatumGetBool(DirectFunctionCall2(numeric_lt, value, zero)) ? 2 : 1));
    } else if (type == JSONBOID) {
      add_document(DatumGetJsonbP(value));
    } else if (type == ANYARRAYOID || type_is_array(type)) {
      add_elements(DatumGetArrayTypeP(value));
    } else if (type_is_rowtype(type)) {
      add_fields(DatumGetHeapTupleHeader(value));
    } else if (type == ANYRANGEOID || type_is_range(type)) {
      add_bounds(DatumGetRangeTypeP(value));
    } else if (type == ANYMULTIRANGEOID || type_is_multirange(type)) {
      const MultirangeType* all = DatumGetMultirangeTypeP(value);
      int count = 0;
      RangeType** ranges = nullptr;
      multirange_deserialize(lookup_type_cache(MultirangeTypeGetOid(all), TYPECACHE_MULTIRANGE_INFO)->rngtype, all,
                             &count, &ranges);
      for (int i = 0; i < count; ++i) add_bounds(ranges[i]);
    }
  }

 private:
  void add_document(Jsonb* document) {
    JsonbValue part;
    JsonbIterator* parts = JsonbIteratorInit(&document->root);
    for (JsonbIteratorToken token{}; (token = JsonbIteratorNext(&parts, &part, false)) != WJB_DONE;) {
      if ((token == WJB_VALUE || token == WJB_ELEM) && part.type == jbvNumeric)
        add(NumericGetDatum(part.val.numeric), NUMERICOID);
    }
  }

  void add_elements(ArrayType* array) {
    if (get_typbyval(ARR_ELEMTYPE(array))) return;
    Datum element = 0;
    bool is_null = false;
    for (ArrayIterator elements = array_create_iterator(array, 0, nullptr);
         array_iterate(elements, &element, &is_null);) {
      if (!is_null) add(element, ARR_ELEMTYPE(array));
    }
  }

  void add_fields(HeapTupleHeader row) {
    TupleDesc fields = lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(row), HeapTupleHeaderGetTypMod(row));
    for (int i = 0; i < fields->natts; ++i) {
      if (TupleDescAttr(fields, i)->attisdropped || TupleDescAttr(fields, i)->attbyval) continue;
      bool is_null = false;
      const Datum field = GetAttributeByNum(row, AttrNumber(i + 1), &is_null);
      if (!is_null) add(field, TupleDescAttr(fields, i)->atttypid);
    }
  }

  void add_bounds(const RangeType* range) {
    TypeCacheEntry* type = lookup_type_cache(RangeTypeGetOid(range), TYPECACHE_RANGE_INFO);
    RangeBound bounds[2];
    bool is_empty = false;
    range_deserialize(type, range, &bounds[0], &bounds[1], &is_empty);
    for (const RangeBound& bound : bounds) {
      if (!is_empty && !bound.infinite) add(bound.val, type->rngelemtype->type_id);
    }
  }

  uint64_t hash_ = 0;
};

}  // namespace

uint64_t hash_of_signs(Datum value, Oid type) {
  Signs signs;
  signs.add(value, type);
  return signs.hash();
}

}  // namespace colonnade::series
