#pragma once

#include <initializer_list>

#include "pg/memory.h"

extern "C" {
#include "funcapi.h"
#include "utils/builtins.h"
}

namespace colonnade::admin {

inline constexpr NullableDatum kNull{0, true};

inline NullableDatum bigint(int64 value) { return {Int64GetDatum(value), false}; }
inline NullableDatum text_or_null(const char* value) {
  return value != nullptr ? NullableDatum{CStringGetTextDatum(value), false} : kNull;
}

// The result of a set-returning function. Server-style.
class ResultRows {
 public:
  explicit ResultRows(FunctionCallInfo call) : result_(reinterpret_cast<ReturnSetInfo*>(call->resultinfo)) {
    InitMaterializedSRF(call, 0);
  }

  void add(std::initializer_list<NullableDatum> row) {
    values_.clear();
    nulls_.clear();
    for (const NullableDatum cell : row) {
      values_.push_back(cell.value);
      nulls_.push_back(cell.isnull);
    }
    tuplestore_putvalues(result_->setResult, result_->setDesc, values_.begin(), nulls_.begin());
  }

 private:
  ReturnSetInfo* result_;
  pg::Array<Datum> values_;
  pg::Array<bool> nulls_;
};

}  // namespace colonnade::admin
