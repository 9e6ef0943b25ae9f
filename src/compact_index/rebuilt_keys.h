#pragma once

#include "pg/memory.h"

namespace colonnade::compact_index {

// When a column gets another type or expression, the server makes its keys again from their text, as B-trees, and no
// hook sees that. So they lose their option before the statement, and are converted after it. Server-style.
class RebuiltKeys {
 public:
  void release(AlterTableStmt* statement);
  void restore() const;

 private:
  struct Key {
    Oid table;
    Oid index;
    const char* name;  // Null if the statement drops it, and might give its name to another.
  };

  void release_keys_of(Oid table, const List* commands);

  List* tables_ = NIL;
  pg::Array<Key> keys_;
};

}  // namespace colonnade::compact_index
