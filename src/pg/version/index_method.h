// From PostgreSQL 18 on, any index method can stand in for a B-tree.
#pragma once

#include "pg/server.h"

extern "C" {
#include "access/amapi.h"
#include "access/nbtree.h"
}

namespace colonnade::pg {

inline constexpr bool kAnyMethodCanBeKey = PG_VERSION_NUM >= 180000;

inline bool is_without_overlaps([[maybe_unused]] const Constraint& key) {
#if PG_VERSION_NUM >= 180000
  return key.without_overlaps;
#else
  return false;
#endif
}

inline void declare_btree_order([[maybe_unused]] IndexAmRoutine& routine, [[maybe_unused]] int (*height)(Relation)) {
#if PG_VERSION_NUM >= 180000
  routine.amconsistentequality = routine.amconsistentordering = true;
  routine.amgettreeheight = height;
  routine.amtranslatestrategy = bttranslatestrategy;
  routine.amtranslatecmptype = bttranslatecmptype;
#endif
}

}  // namespace colonnade::pg
