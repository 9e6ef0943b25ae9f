// A function as the destination of a query's rows. Server-style.
#pragma once

#include "pg/boundary.h"

extern "C" {
#include "tcop/dest.h"
}

namespace colonnade::sql_fetch {

// Calls `bool receive(TupleTableSlot*)` for each row. False refuses the row and stops the executor.
template <class Receive>
class Receiver : public DestReceiver {
 public:
  explicit Receiver(Receive receive) : DestReceiver(*None_Receiver), receive_(receive) {
    receiveSlot = kCallback<receive_row>;
  }

 private:
  static bool receive_row(TupleTableSlot* row, DestReceiver* self) {
    return static_cast<Receiver*>(self)->receive_(row);
  }

  Receive receive_;
};

}  // namespace colonnade::sql_fetch
