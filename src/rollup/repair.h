// Corrects the cells of a partial for the rows that a scan doesn't see. Ordinary C++.
#pragma once

#include <functional>

#include "rollup/part_sums.h"
#include "rollup/visible_rows.h"

namespace colonnade::rollup {

class Repair {
 public:
  // `parts` are those that are read. With a sum, they have its count.
  Repair(exec::Compiler& compiler, const Definition& definition, std::span<const int> parts, Partial& partial,
         VisibleRows& rows);

  // Adds the cells that lack rows to a set, and returns the number of those rows.
  uint32_t find_changes(CellSet& changed);
  // For the cells that have changed and are not to be scanned. Those that have no row left join `scanned`.
  void run(CellSet& changed, CellSet& scanned, const std::function<std::vector<uint32_t>()>& number_twins);

 private:
  struct Removed {
    uint32_t vector;
    codec::RowMask rows;
  };

  std::span<const uint32_t> cells_of(uint32_t vector, Rows rows, Arena& arena);
  void add_rows(uint32_t vector, const codec::RowMask& mask);
  Vector stored(int part, uint32_t piece, Rows cells);
  // These two flag the cells for which the part must be computed anew.
  void subtract(int part, uint32_t piece, Rows cells, const Vector& removed, uint8_t* fails);
  void compare(int part, uint32_t piece, Rows cells, const Vector& removed, uint8_t* fails);
  void correct(uint32_t piece, Rows cells, CellSet& scanned);
  void fail(int part, uint32_t cell);
  void fail_unless_outdone(int part, CellSet& doubted, CellSet& scanned, std::span<const uint32_t> twins);
  void recompute();
  Ordering ordering_of(int part);

  Definition definition_;
  std::vector<int> parts_;
  std::vector<int> correctable_;  // From what the removed rows had.
  std::map<int, ValueType> types_;
  Partial& partial_;
  VisibleRows& rows_;
  PartSums sums_;

  std::vector<Removed> removed_;
  std::map<int, CellSet> doubted_;  // By part: the cells that may have lost their extreme.
  CellSet failed_cells_;
  std::vector<int> failed_parts_;
  Arena arena_;
};

}  // namespace colonnade::rollup
