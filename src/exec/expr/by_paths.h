// Expressions that read only some paths of a column of documents, where those are stored apart.
//
// Each has a *general* form, which takes any documents. The values of a leaf mostly give the result directly. For all
// other rows the general form gets the documents pruned to its paths.
#pragma once

#include "exec/expr/document_paths.h"
#include "exec/expr/expression.h"
#include "vector/assembler.h"
#include "vector/scan_source.h"

namespace colonnade::exec {

using Paths = std::vector<codec::Path>;

bool is_document(Oid type);
// All that the tree uses of a column. Empty if that may be the whole of its values.
std::optional<Paths> paths_used(void* tree, const Var& column, const PlanState& node);
// The column's values, as far as those paths go.
Vector column_at_paths(Batch& batch, int column, const std::optional<Paths>& paths);

// The strings, numbers or booleans in column 0, as jsonb or as its text.
class LeafConversion final : public Expression {
 public:
  LeafConversion(codec::NodeType leaf, bool is_text);

  Vector evaluate(Batch& batch) override;

 private:
  codec::NodeType leaf_;
  bool is_text_;
};

class ByPaths final : public Expression {
 public:
  // A scalar that a document must have.
  struct Term {
    codec::NodeType type;
    Vector value;
  };
  // For each type of leaf but kObject and kAny, in their order.
  using Conversions = std::array<Expression*, 3>;

  // `for_pruned` is the general form too. Pruned documents repeat, so it may remember its results.
  ByPaths(const PathUse& use, int column, Expression* general, Expression* for_pruned, Conversions conversions);

  Vector evaluate(Batch& batch) override;

  PathUse::Kind kind() const { return kind_; }
  int document_column() const { return column_; }
  const Paths& leaves() const { return leaves_; }
  // A test is not about the whole document.
  bool is_nested() const { return subject_keys_ > 0; }
  // For kContains: one for each leaf.
  std::span<const Term> terms() const { return terms_; }

 private:
  bool add_terms(const codec::Path& path, std::string_view operand);
  Vector on_pruned(Batch& batch);
  std::optional<Vector> access(const StoredColumn& split, const Leaf& leaf, Arena& arena);
  std::optional<Vector> test(const StoredColumn& split, const uint8_t*& misfits, Arena& arena);

  PathUse::Kind kind_;
  int column_;
  Paths paths_;
  Paths leaves_;
  size_t subject_keys_;
  std::vector<Term> terms_;
  Expression* general_;
  Expression* for_pruned_;
  Conversions conversions_;
  Assembler assembler_;
  Arena constants_;
};

class CastByPath final : public Expression {
 public:
  CastByPath(const NumberCast& cast, int column, Expression* general);

  Vector evaluate(Batch& batch) override;

  int document_column() const { return column_; }
  const codec::Path& path() const { return path_; }
  // Whether each row of the leaf is NULL or a number, and the cast takes it as that.
  bool takes_as_numbers(const Leaf& leaf) const;

 private:
  std::optional<Vector> from_numbers(Vector numbers, Arena& arena) const;

  int column_;
  codec::Path path_;
  bool is_of_text_;
  Expression* general_;
};

}  // namespace colonnade::exec
