// Finds the cells whose rows a query tells apart. Ordinary C++.
#pragma once

#include <vector>

#include "exec/node/driver.h"
#include "rollup/partial.h"
#include "rollup/steps.h"

extern "C" {
#include "pgtime.h"
}

namespace colonnade::rollup {

// A step that a query uses, as a plan has it.
struct Witness {
  int column;
  int least;  // These two are parts.
  int greatest;
  Zones zones;
  bool is_policys;  // Otherwise the user has chosen it.

  auto fields() { return std::tie(column, least, greatest, zones, is_policys); }
};

// Some cells of a partial, with the columns of a scan.
class CellBatch final : public Batch {
 public:
  static constexpr int kNull = -1;

  // `parts` has one for each column.
  CellBatch(Partial& partial, std::vector<int> parts, std::vector<ValueType> types)
      : partial_(partial), parts_(std::move(parts)), types_(std::move(types)) {}

  // `column` has the values of `part` instead of its own.
  CellBatch& open(uint32_t piece, Arena& arena, int column = -1, int part = kNull);

 private:
  Vector fetch(int index, Rows rows, Arena& arena) override;

  Partial& partial_;
  std::vector<int> parts_;
  std::vector<ValueType> types_;
  uint32_t piece_ = 0;
  std::pair<int, int> replaced_;
};

class CellTests {
 public:
  // `is_policy` is empty, or says which of the driver's conditions are those of row security.
  CellTests(exec::Driver& driver, std::span<const Witness> witnesses, std::span<Expr* const> expressions,
            std::span<const bool> is_policy);

  // Sets the flags of such cells of one piece. It looks only at those whose flags are 0.
  void flag_split_cells(CellBatch& cells, uint32_t piece, std::span<uint8_t> flags);
  // A number for each cell, which it shares with its twins: those that the query can't tell from it unless they are
  // split. Empty under row security, where no step may be computed for a hidden cell. `keys` are all those that the
  // query may use.
  std::vector<uint32_t> number_twins(CellBatch& cells, uint32_t count, std::vector<exec::Expression*> keys);

 private:
  struct Test {
    Witness witness;
    exec::Expression* expression;
    Oid column_type;
    std::optional<std::vector<const pg_tz*>> zones{};
  };

  void apply(Test& test, CellBatch& cells, uint32_t piece, Rows rows, std::span<uint8_t> flags);
  static bool has_transition(Test& test, int64_t least, int64_t greatest);

  exec::Driver& driver_;
  std::vector<Test> tests_;
  std::span<const bool> is_policy_;
  Arena arena_;
};

}  // namespace colonnade::rollup
