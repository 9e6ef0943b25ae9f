#include "exec/write/partition_finder.h"

#include <array>

#include "pg/boundary.h"
#include "vector/datum_parts.h"
#include "vector/keys/ordering.h"

extern "C" {
#include "access/stratnum.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
}

namespace colonnade::exec {

bool PartitionFinder::has_columns_as_keys(Relation table) { return RelationGetPartitionKey(table)->partexprs == NIL; }

PartitionFinder::PartitionFinder(Relation table, PartitionDesc partitions)
    : key_(pg_call([table] { return RelationGetPartitionKey(table); })),
      bounds_(partitions->nparts > 0 ? partitions->boundinfo : nullptr) {
  for (int i = 0; i < key_->partnatts; ++i) types_.push_back(ValueType::of(key_->parttypid[i]));
  if (bounds_ == nullptr || key_->strategy == PARTITION_STRATEGY_HASH || key_->partnatts > 1) return;
  const Oid less = pg_call([this] {
    return get_opfamily_member(key_->partopfamily[0], key_->partopcintype[0], key_->partopcintype[0],
                               BTLessStrategyNumber);
  });
  const Ordering ordering(less, key_->partcollation[0], types_[0]);
  has_words_ = ordering.domain() == Domain::kInteger && !ordering.descending();
  for (int i = 0; has_words_ && i < bounds_->ndatums; ++i) {
    const PartitionRangeDatumKind kind = bounds_->kind == nullptr ? PARTITION_RANGE_DATUM_VALUE : bounds_->kind[i][0];
    if (kind == PARTITION_RANGE_DATUM_MINVALUE) ++first_word_;
    if (kind == PARTITION_RANGE_DATUM_VALUE) words_.push_back(word_of(bounds_->datums[i][0], types_[0].length));
  }
}

int PartitionFinder::or_default(int index) const { return index >= 0 ? index : bounds_->default_index; }

int PartitionFinder::find_word(int64_t word) const {
  const auto passed = std::ranges::upper_bound(words_, word) - words_.begin();
  if (key_->strategy == PARTITION_STRATEGY_RANGE) return or_default(bounds_->indexes[first_word_ + passed]);
  return or_default(passed > 0 && words_[passed - 1] == word ? bounds_->indexes[passed - 1] : kNone);
}

void PartitionFinder::find_words(const Vector& key, std::span<int> found) const {
  const auto [least, greatest] = std::ranges::minmax(std::span(key.words, key.size));
  if (key_->strategy == PARTITION_STRATEGY_RANGE &&
      std::ranges::upper_bound(words_, least) == std::ranges::upper_bound(words_, greatest)) {
    std::ranges::fill(found, find_word(least));
  } else {
    for (uint32_t row = 0; row < key.size; ++row) found[row] = find_word(key.words[row]);
  }
  for (uint32_t row = 0; key.nulls != nullptr && row < key.size; ++row) {
    if (key.is_null(row)) found[row] = or_default(bounds_->null_index);
  }
}

// Server-style.
int PartitionFinder::find_datums(Datum* values, bool* nulls) const {
  if (key_->strategy == PARTITION_STRATEGY_HASH) {
    const uint64 hash =
        compute_partition_hash_value(key_->partnatts, key_->partsupfunc, key_->partcollation, values, nulls);
    return bounds_->indexes[hash % bounds_->nindexes];
  }
  if (std::ranges::any_of(std::span(nulls, key_->partnatts), std::identity())) return or_default(bounds_->null_index);
  bool is_equal = false;
  if (key_->strategy == PARTITION_STRATEGY_LIST) {
    const int place = partition_list_bsearch(key_->partsupfunc, key_->partcollation, bounds_, values[0], &is_equal);
    return or_default(place >= 0 && is_equal ? bounds_->indexes[place] : kNone);
  }
  const int place = partition_range_datum_bsearch(key_->partsupfunc, key_->partcollation, bounds_, key_->partnatts,
                                                  values, &is_equal);
  return or_default(bounds_->indexes[place + 1]);
}

std::span<const int> PartitionFinder::find(std::span<const Vector> keys, Arena& arena) {
  const std::span found(arena.filled<int>(keys[0].size, kNone), keys[0].size);
  if (bounds_ == nullptr) return found;
  if (has_words_) {
    find_words(keys[0], found);
    return found;
  }
  std::array<const Datum*, PARTITION_MAX_KEYS> columns{};
  for (size_t i = 0; i < keys.size(); ++i) columns[i] = to_datums(keys[i], types_[i], arena);
  pg_call([&] {
    scratch_.run([&] {
      std::array<Datum, PARTITION_MAX_KEYS> values{};
      std::array<bool, PARTITION_MAX_KEYS> nulls{};
      for (uint32_t row = 0; row < found.size(); ++row) {
        for (size_t i = 0; i < keys.size(); ++i) {
          values[i] = columns[i][row];
          nulls[i] = keys[i].is_null(row);
        }
        found[row] = find_datums(values.data(), nulls.data());
      }
    });
  });
  return found;
}

}  // namespace colonnade::exec
