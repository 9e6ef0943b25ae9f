#include "pg/table_options.h"

namespace colonnade::pg {

codec::EncodeOptions TableOptions::for_column(AttrNumber attnum) const {
  codec::EncodeOptions options = encoding;
  if (bms_is_member(attnum, bloom_columns)) options.bloom = codec::BloomMode::kOn;
  return options;
}

TableOptions table_options(Relation /*table*/) { return {}; }

}  // namespace colonnade::pg
