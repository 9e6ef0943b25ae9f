#include "pg/table_options.h"

#include "pg/options/definitions.h"
#include "pg/options/stored.h"

namespace colonnade::pg {

codec::EncodeOptions TableOptions::for_column(AttrNumber attnum) const {
  codec::EncodeOptions options = encoding;
  if (bms_is_member(attnum, bloom_columns)) options.bloom = codec::BloomMode::kOn;
  return options;
}

TableOptions table_options(Relation table) {
  const Oid replaced = table->rd_rel->relrewrite;
  const Oid relid = OidIsValid(replaced) ? replaced : RelationGetRelid(table);
  TableOptions result;
  for_each_option_in_force(relid, [&](DefElem* option, Oid /*source*/) { apply_option(option, relid, result); });
  return result;
}

}  // namespace colonnade::pg
