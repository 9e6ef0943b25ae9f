// Counts and exact sums lose what the removed rows had, and an extreme stays unless one of those had it and
// it could reach the result. Any other part is computed from the cell's visible rows, for which only its own column is
// read.
#include "rollup/repair.h"

#include "codec/row_masks.h"

namespace colonnade::rollup {
namespace {

std::vector<int> without_samples(const Definition& definition, std::span<const int> parts) {
  std::vector<int> others;
  std::ranges::copy_if(parts, std::back_inserter(others),
                       [&](int part) { return definition.parts[part].kind != PartKind::kSample; });
  return others;
}

std::span<const uint32_t> numbers_of(uint32_t piece, Rows cells, Arena& arena) {
  const std::span numbers(arena.array<uint32_t>(cells.size), cells.size);
  for (uint32_t i = 0; i < cells.size; ++i) numbers[i] = piece * kBatchRows + cells[i];
  return numbers;
}

}  // namespace

Repair::Repair(exec::Compiler& compiler, const Definition& definition, std::span<const int> parts, Partial& partial,
               VisibleRows& rows)
    : definition_(definition),
      parts_(without_samples(definition, parts)),
      partial_(partial),
      rows_(rows),
      sums_(compiler, definition, parts_) {
  for (const int place : parts_) {
    const Part& part = definition.parts[place];
    const ValueType& type = types_[place] = ValueType::of(exec::type_of(part.of_row));
    // Two values of other types can be equal with different bytes.
    const bool is_extreme = part.kind == PartKind::kLeast || part.kind == PartKind::kGreatest;
    if (part.subtracts || (is_extreme && type.physical != PhysicalType::kBytes)) correctable_.push_back(place);
  }
}

std::span<const uint32_t> Repair::cells_of(uint32_t vector, Rows rows, Arena& arena) {
  std::array<int64_t, kBatchRows> words;
  codec::ColumnReader& row_cells = partial_.row_cells();
  rows.is_all() ? row_cells.decode_words(vector, words.data())
                : row_cells.decode_words(vector, {rows.positions, rows.size}, words.data());
  const std::span cells(arena.array<uint32_t>(rows.size), rows.size);
  for (uint32_t i = 0; i < rows.size; ++i) cells[i] = std::min<uint64_t>(words[rows[i]], partial_.entry().cells - 1);
  return cells;
}

uint32_t Repair::find_changes(CellSet& changed) {
  removed_.clear();
  uint32_t count = 0;
  for (uint32_t vector = 0; vector < rows_.vectors(); ++vector) {
    if (rows_.has_all_of(vector)) continue;
    codec::RowMask missing;
    partial_.row_cells().decode_nulls(vector, missing);
    codec::unite(missing, rows_.of(vector));
    for (uint64_t& word : missing.words) word = ~word;
    codec::trim(missing, rows_.rows_in(vector));
    arena_.reset();
    const Rows rows = rows_in(missing, rows_.rows_in(vector), arena_);
    if (rows.size == 0) continue;
    for (const uint32_t cell : cells_of(vector, rows, arena_)) changed.add(cell);
    removed_.push_back({vector, missing});
    count += rows.size;
  }
  return count;
}

void Repair::add_rows(uint32_t vector, const codec::RowMask& mask) {
  Batch& batch = rows_.read(vector);
  const Rows rows = rows_in(mask, batch.size(), batch.arena());
  Selection selection;
  sums_.add(selection.of(batch, rows), cells_of(vector, rows, batch.arena()).data());
}

Vector Repair::stored(int part, uint32_t piece, Rows cells) {
  return gather(partial_.values(part, types_[part], piece, arena_), cells, arena_);
}

// A sum of no values is NULL. Its count comes before it among the parts, and so has been corrected.
void Repair::subtract(int part, uint32_t piece, Rows cells, const Vector& removed, uint8_t* fails) {
  const Part& what = definition_.parts[part];
  Vector rest = stored(part, piece, cells);
  const bool is_count = what.kind == PartKind::kRows || what.kind == PartKind::kCount;
  const int64_t* counts =
      is_count ? nullptr : stored(definition_.find(PartKind::kCount, what.column), piece, cells).words;
  const bool has_words =
      rest.has_words() && removed.has_words() && rest.scale == removed.scale && rest.display_scales == nullptr;
  auto* words = arena_.filled<int64_t>(cells.size, 0);
  for (uint32_t i = 0; i < cells.size; ++i) {
    if (has_words) words[i] = rest.words[i];
    if (removed.is_null(i)) continue;
    fails[i] =
        !has_words || (!is_count && counts[i] == 0) || __builtin_sub_overflow(words[i], removed.words[i], &words[i])
            ? 1
            : 0;
  }
  if (has_words)
    partial_.replace(part, types_[part], piece, cells,
                     {.size = cells.size, .form = rest.form, .scale = rest.scale, .words = words, .nulls = rest.nulls});
}

Ordering Repair::ordering_of(int part) {
  const auto function = exec::AggregateFunction::of(definition_.parts[part].call);
  return {function ? function->call.sort_operator : InvalidOid, InvalidOid, types_[part]};
}

void Repair::compare(int part, uint32_t piece, Rows cells, const Vector& removed, uint8_t* fails) {
  Ordering ordering = ordering_of(part);
  const Vector best = stored(part, piece, cells);
  for (uint32_t i = 0; i < cells.size; ++i)
    fails[i] = !removed.is_null(i) && (best.is_null(i) || ordering.compare(best, i, removed, i) == 0) ? 1 : 0;
}

void Repair::correct(uint32_t piece, Rows cells, CellSet& scanned) {
  const std::span<const uint32_t> numbers = numbers_of(piece, cells, arena_);
  const int count_part = definition_.find(PartKind::kRows, 0);
  const int64_t* counts = stored(count_part, piece, cells).words;
  const int64_t* removed_counts = sums_.values(count_part, numbers, arena_).words;
  for (const int part : parts_) {
    const bool is_correctable = std::ranges::count(correctable_, part) > 0;
    // first() and last() use the extremes of the time.
    const Part& what = definition_.parts[part];
    const bool may_stay =
        is_correctable && !what.subtracts && (definition_.time == nullptr || what.column != definition_.time->varattno);
    auto* fails = arena_.filled<uint8_t>(cells.size, is_correctable ? 0 : 1);
    if (is_correctable)
      (this->*(what.subtracts ? &Repair::subtract : &Repair::compare))(part, piece, cells,
                                                                       sums_.values(part, numbers, arena_), fails);
    for (uint32_t i = 0; i < cells.size; ++i) {
      if (counts[i] == removed_counts[i]) scanned.add(numbers[i]);
      if (counts[i] == removed_counts[i] || fails[i] == 0) continue;
      may_stay ? doubted_.try_emplace(part, partial_.entry().cells).first->second.add(numbers[i])
               : fail(part, numbers[i]);
    }
  }
}

void Repair::fail(int part, uint32_t cell) {
  failed_cells_.add(cell);
  if (std::ranges::count(failed_parts_, part) == 0) failed_parts_.push_back(part);
}

// An extreme that is gone does no harm beside a twin's that is better.
void Repair::fail_unless_outdone(int part, CellSet& doubted, CellSet& scanned, std::span<const uint32_t> twins) {
  constexpr uint32_t kNone = UINT32_MAX;
  const uint32_t count = partial_.entry().cells;
  arena_.reset();
  std::vector<Vector> pieces(codec::divide_up(count, kBatchRows));
  for (uint32_t piece = 0; piece < pieces.size(); ++piece)
    pieces[piece] = partial_.values(part, types_[part], piece, arena_);
  Ordering ordering = ordering_of(part);
  // Only words that tie are sure to be spelled alike.
  const int most = types_[part].physical == PhysicalType::kWord ? 0 : -1;
  const auto outdoes = [&](uint32_t one, uint32_t other) {
    return ordering.compare(pieces[one / kBatchRows], one % kBatchRows, pieces[other / kBatchRows],
                            other % kBatchRows) <= most;
  };
  const auto is_null = [&](uint32_t cell) { return pieces[cell / kBatchRows].is_null(cell % kBatchRows); };
  std::vector<uint32_t> best(twins.size(), kNone);
  for (uint32_t cell = 0; cell < twins.size(); ++cell) {
    uint32_t& own = best[twins[cell]];
    if (!doubted.has(cell) && !scanned.has(cell) && !is_null(cell) && (own == kNone || outdoes(cell, own))) own = cell;
  }
  for (uint32_t cell = 0; cell < count; ++cell) {
    if (doubted.has(cell) &&
        (twins.empty() || is_null(cell) || best[twins[cell]] == kNone || !outdoes(best[twins[cell]], cell)))
      fail(part, cell);
  }
}

void Repair::recompute() {
  sums_.start(partial_.entry().cells, failed_parts_);
  for (uint32_t vector = 0; vector < rows_.vectors(); ++vector) {
    codec::RowMask rows;
    failed_cells_.add_rows(partial_.row_cells(), vector, rows);
    if (!rows_.has_all_of(vector)) codec::intersect(rows, rows_.of(vector));
    if (rows.words != codec::RowMask().words) add_rows(vector, rows);
  }
  for (uint32_t piece = 0; piece * kBatchRows < partial_.entry().cells; ++piece) {
    arena_.reset();
    const std::span<const uint8_t> flags = failed_cells_.flags_of(piece);
    const Rows cells = rows_where(flags.size(), arena_, [flags](uint32_t cell) { return flags[cell] != 0; });
    for (const int part : cells.size > 0 ? std::span<const int>(failed_parts_) : std::span<const int>())
      partial_.replace(part, types_[part], piece, cells, sums_.values(part, numbers_of(piece, cells, arena_), arena_));
  }
}

void Repair::run(CellSet& changed, CellSet& scanned, const std::function<std::vector<uint32_t>()>& number_twins) {
  const uint32_t cell_count = partial_.entry().cells;
  sums_.start(cell_count, correctable_);
  for (const auto& [vector, rows] : removed_) add_rows(vector, rows);
  failed_cells_.clear(cell_count);
  failed_parts_.clear();
  doubted_.clear();
  for (uint32_t piece = 0; piece * kBatchRows < cell_count; ++piece) {
    arena_.reset();
    const std::span<const uint8_t> has_changed = changed.flags_of(piece);
    const std::span<const uint8_t> is_scanned = scanned.flags_of(piece);
    const Rows cells =
        rows_where(has_changed.size(), arena_, [&](uint32_t cell) { return has_changed[cell] > is_scanned[cell]; });
    if (cells.size > 0) correct(piece, cells, scanned);
  }
  const std::vector<uint32_t> twins = doubted_.empty() ? std::vector<uint32_t>() : number_twins();
  for (auto& [part, doubted] : doubted_) fail_unless_outdone(part, doubted, scanned, twins);
  if (failed_cells_.finish() > 0) recompute();
}

}  // namespace colonnade::rollup
