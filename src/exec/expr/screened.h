#pragma once

#include <array>
#include <vector>

#include "exec/expr/interpreted.h"
#include "vector/assembler.h"
#include "vector/scan_source.h"

namespace colonnade::exec {

class Compiler;

// An expression that only tests a column of text against constants, such as patterns of LIKE. A row can pass a test
// only if it has some literal, so all rows that have none of them give one result. The others are found in the
// compressed text, and only they are decoded.
class Screened final : public Expression {
 public:
  struct Test {
    Oid function;
    Oid collation;
    Constant* operand;
  };

  // For a compiled expression of one column. Empty if it uses that in any other way.
  static std::vector<Test> tests_in(Expr* node, const Compiler& compiler);

  Screened(Expression* expression, int column, std::vector<Test> tests, PlanState& node,
           const Speculation& speculation);

  Vector evaluate(Batch& batch) override;
  void rescan() override;
  void release_memory() override;

 private:
  // The rows that have no literal, or are NULL, can share a result.
  enum Sort : uint8_t { kWithout, kNull };

  bool prepare_searches();
  // Without the searches, so much of the text would be decoded.
  template <class Run>
  bool search_all(double decoded_share, codec::RowMask& found, Run run);
  std::optional<Rows> search(Batch& batch, const uint8_t*& nulls);
  std::optional<Rows> search_dictionary(const CodedColumn& column, Arena& arena);
  void add_shared_result(Batch& batch, Sort sort, Rows rows, Rows candidates, const uint8_t* nulls);

  Expression* expression_;
  int index_;
  std::vector<Test> tests_;
  PlanState& node_;
  const Speculation& speculation_;
  std::vector<codec::fsst::Search> searches_;  // One for each test, once their operands are known.
  uint64_t rows_offered_ = 0;                  // In this run.
  int batches_until_try_ = 0;
  int pause_ = 0;  // After the next try, if that fails.

  uint64_t dictionary_ = 0;
  uint64_t rows_seen_ = 0;               // With that dictionary.
  GrowingArray<uint8_t> found_entries_;  // A flag for each in its first pieces.

  std::array<std::optional<Vector>, 2> shared_results_;  // By Sort, with one row each.
  Arena shared_arena_;
  Assembler assembler_;
};

}  // namespace colonnade::exec
