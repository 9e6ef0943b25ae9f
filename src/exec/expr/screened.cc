#include "exec/expr/screened.h"

#include "codec/encoding.h"
#include "codec/row_masks.h"
#include "exec/expr/compiler.h"
#include "exec/kernels/like.h"
#include "exec/kernels/regex_program.h"
#include "exec/node/counters.h"
#include "pg/boundary.h"
#include "vector/keys/comparison.h"

extern "C" {
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

// Decoding texts takes as long as several searches of them.
constexpr size_t kMostTests = 4;
// Picking out one entry of a dictionary takes as long as searching so many.
constexpr uint32_t kEntriesPerPick = 64;
// Picking out one row of a vector takes as long as decoding so many with the rest.
constexpr double kRowsPerPick = 3;
// Preparing a search takes as long as decoding so many rows.
constexpr uint32_t kRowsPerPreparation = 256;
// Of the time for decoding. What they find is decoded besides.
constexpr double kShareForSearches = 0.8;
constexpr int kMostBatchesBetweenTries = 63;

struct Syntax {
  enum class Kind : uint8_t { kLiteral, kLike, kRegex } kind;
  bool ignores_case = false;

  static std::optional<Syntax> of(Oid function) {
    // clang-format off
    switch (function) {
      case F_TEXTEQ: case F_TEXTNE: case F_STARTS_WITH: case F_STRPOS: case F_POSITION_TEXT_TEXT: return {{Kind::kLiteral}};
      case F_TEXTLIKE: case F_TEXTNLIKE: case F_BPCHARLIKE: case F_BPCHARNLIKE: return {{Kind::kLike}};
      case F_TEXTICLIKE: case F_TEXTICNLIKE: case F_BPCHARICLIKE: case F_BPCHARICNLIKE: return {{Kind::kLike, true}};
      case F_TEXTREGEXEQ: case F_TEXTREGEXNE: case F_REGEXP_LIKE_TEXT_TEXT: return {{Kind::kRegex}};
      case F_TEXTICREGEXEQ: case F_TEXTICREGEXNE: return {{Kind::kRegex, true}};
      default: return std::nullopt;
    }
    // clang-format on
  }

  std::string literal_in(std::string_view operand) const {
    if (kind == Kind::kLiteral) return std::string(operand);
    return kind == Kind::kLike ? required_literal_of_like(operand, ignores_case)
                               : required_literal(operand, ignores_case);
  }
};

std::optional<codec::fsst::Search> search_for(const Screened::Test& test) {
  const Vector* operand = test.operand->known_value();
  const std::optional<Syntax> syntax = Syntax::of(test.function);
  if (!syntax || operand == nullptr || operand->is_null(0) || operand->is_opaque(0) || !Characters::of_database() ||
      !Collation::of(test.collation).deterministic || (syntax->ignores_case && !has_usual_ascii_case(test.collation)))
    return std::nullopt;
  const std::string literal = syntax->literal_in(operand->bytes_at(0));
  if (literal.size() < codec::fsst::Search::kLeastBytes) return std::nullopt;
  return codec::fsst::Search(literal, syntax->ignores_case);
}

// They are expected to be few.
Rows flagged_codes(const Vector& codes, const uint8_t* flags, Arena& arena) {
  constexpr uint32_t kBlock = 8;
  auto* __restrict positions = arena.array<uint16_t>(codes.size);
  uint32_t count = 0;
  for (uint32_t first = 0; first < codes.size; first += kBlock) {
    if (first + kBlock <= codes.size) {
      uint8_t any = 0;
      for (uint32_t i = 0; i < kBlock; ++i) any |= flags[codes.words[first + i]];
      if (any == 0) continue;
    }
    for (uint32_t row = first; row < std::min(first + kBlock, codes.size); ++row) {
      positions[count] = row;
      count += flags[codes.words[row]];
    }
  }
  return count == codes.size ? Rows::all(count) : Rows{positions, count};
}

}  // namespace

std::vector<Screened::Test> Screened::tests_in(Expr* node, const Compiler& compiler) {
  std::vector<Test> tests;
  tests.reserve(kMostTests);
  size_t variables = 0;
  const auto add = [&](Oid function, Oid collation, List* args) {
    if (!Syntax::of(function) || !IsA(without_relabeling(items<Expr>(args)[0]), Var)) return;
    auto* operand = dynamic_cast<Constant*>(compiler.compiled(items<Expr>(args)[1]));
    if (operand != nullptr && tests.size() < kMostTests) tests.push_back({function, collation, operand});
  };
  pg_call([&] {
    any_node(node, [&](Node* part) {
      if (IsA(part, OpExpr)) {
        const OpExpr* call = castNode(OpExpr, part);
        add(call->opfuncid, call->inputcollid, call->args);
      } else if (IsA(part, FuncExpr)) {
        const FuncExpr* call = castNode(FuncExpr, part);
        add(call->funcid, call->inputcollid, call->args);
      }
      variables += IsA(part, Var) ? 1 : 0;
      return false;
    });
  });
  if (tests.size() < variables) tests.clear();
  return tests;
}

Screened::Screened(Expression* expression, int column, std::vector<Test> tests, PlanState& node,
                   const Speculation& speculation)
    : Expression(expression->type()),
      expression_(adopt(expression)),
      index_(column),
      tests_(std::move(tests)),
      node_(node),
      speculation_(speculation),
      assembler_(type()) {}

void Screened::rescan() {
  if (!std::ranges::all_of(tests_, &Constant::is_literal, &Test::operand)) searches_.clear();
  rows_offered_ = 0;
  dictionary_ = 0;
  shared_results_ = {};
  shared_arena_.reset();
}

void Screened::release_memory() {
  rescan();
  searches_ = std::vector<codec::fsst::Search>();
  found_entries_ = {};
  shared_arena_ = {};
}

bool Screened::prepare_searches() {
  while (searches_.size() < tests_.size()) {
    std::optional<codec::fsst::Search> search = search_for(tests_[searches_.size()]);
    if (!search) return false;
    searches_.push_back(std::move(*search));
  }
  return true;
}

template <class Run>
bool Screened::search_all(double decoded_share, codec::RowMask& found, Run run) {
  if (!prepare_searches()) return false;
  for (codec::fsst::Search& search : searches_) {
    search.set_budget(kShareForSearches * decoded_share / static_cast<double>(tests_.size()));
    codec::RowMask own;
    if (!run(search, own)) return false;
    codec::unite(found, own);
  }
  return true;
}

// Codes are given out as values first appear, so the entries up to a vector's greatest are mostly those seen so far.
std::optional<Rows> Screened::search_dictionary(const CodedColumn& column, Arena& arena) {
  const Vector& codes = column.codes;
  if (std::exchange(dictionary_, codes.dictionary) != codes.dictionary) {
    rows_seen_ = 0;
    found_entries_.clear();
  }
  rows_seen_ += codes.size;
  const auto last = static_cast<uint64_t>(bounds_of(codes).max);
  // For many rows of a vector, the whole dictionary would be decoded. For few, it is too early to tell.
  if (codes.size <= kBatchRows / 4 && last * tests_.size() > kEntriesPerPick * rows_seen_) {
    batches_until_try_ = pause_ = 0;
    return std::nullopt;
  }
  while (found_entries_.size() <= last) {
    check_interrupts();
    codec::RowMask found;
    if (!search_all(1, found, [&](codec::fsst::Search& search, codec::RowMask& out) {
          return column.segment->search_dictionary(found_entries_.size() / kBatchRows, search, out);
        }))
      return std::nullopt;
    found_entries_.append(flags_of(found, kBatchRows, arena), kBatchRows);
  }
  return flagged_codes(codes, found_entries_.data(), arena);
}

// The rows that may have a literal.
std::optional<Rows> Screened::search(Batch& batch, const uint8_t*& nulls) {
  Arena& arena = batch.arena();
  const std::optional<StoredColumn> stored = batch.stored(index_, Rows::all(batch.size()), arena);
  const codec::VectorInfo* info = stored ? stored->batch->statistics(stored->column) : nullptr;
  if (!stored || info == nullptr) return std::nullopt;
  if (const auto coded = stored->batch->coded(stored->column, stored->rows, arena)) {
    nulls = coded->codes.nulls;
    return search_dictionary(*coded, arena);
  }
  codec::RowMask found;
  if (info->form != codec::VectorForm::kBytes || rows_offered_ < kRowsPerPreparation * tests_.size() ||
      !search_all(
          std::min(kRowsPerPick * batch.size() / info->rows, 1.0), found,
          [&](codec::fsst::Search& search, codec::RowMask& out) {
            return stored->batch->search(stored->column, search, out);
          }))
    return std::nullopt;
  nulls = stored->batch->null_flags(stored->column, stored->rows, arena);
  if (stored->rows.is_all()) return rows_in(found, batch.size(), arena);
  return rows_where(batch.size(), arena, [&](uint32_t row) { return found.test(stored->rows[row]); });
}

// The first row of its sort stands for all others.
void Screened::add_shared_result(Batch& batch, Sort sort, Rows rows, Rows candidates, const uint8_t* nulls) {
  Arena& arena = batch.arena();
  std::optional<Vector>& result = shared_results_.at(sort);
  if (!result) {
    const Rows others = other_rows(candidates, batch.size(), arena);
    const Rows own =
        compose(others,
                rows_where(others.size, arena,
                           [&](uint32_t i) { return (nulls != nullptr && nulls[others[i]] != 0) == (sort == kNull); }),
                arena);
    if (own.size == 0) return;
    Selection selection;
    const Vector first = expression_->evaluate(selection.of(batch, {arena.filled<uint16_t>(1, own[0]), 1}));
    if (speculation_.has_failed()) return;
    result = copy_of(first, shared_arena_);
  }
  assembler_.add(rows, repeat(*result, rows.size, arena));
}

Vector Screened::evaluate(Batch& batch) {
  rows_offered_ += batch.size();
  if (batch.size() < kBatchRows / kEntriesPerPick || batches_until_try_-- > 0) return expression_->evaluate(batch);
  batches_until_try_ = pause_;
  pause_ = std::min(2 * pause_ + 1, kMostBatchesBetweenTries);
  const uint8_t* nulls = nullptr;
  const std::optional<Rows> candidates = search(batch, nulls);
  if (!candidates || candidates->size > batch.size() / codec::kSingleReadCost) return expression_->evaluate(batch);
  batches_until_try_ = pause_ = 0;
  count(node_, Counter::kRowsSearchedCompressed, batch.size());

  Arena& arena = batch.arena();
  add_shared_result(batch, kWithout, Rows::all(batch.size()), *candidates, nulls);
  if (nulls != nullptr) {
    const Rows rows = rows_where(batch.size(), arena, [nulls](uint32_t row) { return nulls[row] != 0; });
    if (rows.size > 0) add_shared_result(batch, kNull, rows, *candidates, nulls);
  }
  Selection selection;
  if (candidates->size > 0) assembler_.add(*candidates, expression_->evaluate(selection.of(batch, *candidates)));
  return assembler_.finish(batch.size(), arena);
}

}  // namespace colonnade::exec
