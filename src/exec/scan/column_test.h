// Tests of one stored column that need no decoding: they use bounds, bloom filters and the encoded words.
#pragma once

#include <functional>
#include <memory>

#include "exec/scan/encoded_filter.h"
#include "vector/keys/comparison.h"

namespace colonnade::exec {

enum class Pruning : uint8_t {
  kNoRows,
  kExact,  // The rows that get through the encoded filter pass the test.
  kInexact,
};

// Null while it is unknown.
using Operand = std::function<const Vector*()>;

class ColumnTest {
 public:
  explicit ColumnTest(int column) : column_(column) {}
  virtual ~ColumnTest() = default;

  Pruning apply(EncodedBatch& batch, EncodedFilter& encoded) { return apply_to(column_, batch, encoded); }
  // To another column than its own, which is the same one throughout a group.
  Pruning apply_to(int column, EncodedBatch& batch, EncodedFilter& encoded);
  // The operand may have changed.
  virtual void rescan() {}

 protected:
  struct Subject {
    EncodedBatch& batch;
    int column;
    const codec::VectorInfo& info;
  };

  virtual Pruning judge(const Subject& subject, EncodedFilter& encoded) = 0;

 private:
  int column_;
};

// How many of an operand's units make one of the column's, as for a date column and a timestamp.
struct UnitRatio {
  int64_t operand_units = 1;
  int64_t column_units = 1;
};

// Text must be of the domain kBytes, so that bytes decide.
std::unique_ptr<ColumnTest> comparison_test(int column, Comparison comparison, Operand operand, UnitRatio ratio = {});
// For equality with any of the operand's values. Null for a domain that it can't help with.
std::unique_ptr<ColumnTest> list_test(int column, Domain domain, Operand operand);
std::unique_ptr<ColumnTest> null_test(int column, bool wants_null);
// Passes NULLs, besides what `test` passes.
std::unique_ptr<ColumnTest> or_null(int column, std::unique_ptr<ColumnTest> test);

}  // namespace colonnade::exec
