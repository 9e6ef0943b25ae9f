#include "exec/scan/path_test.h"

#include "exec/expr/by_paths.h"
#include "exec/kernels/integers.h"

namespace colonnade::exec {
namespace {

using codec::LeafState;
using codec::NodeType;
using Kind = PathUse::Kind;

// Passes the rows that pass a test at each of some paths.
class PathTest final : public ColumnTest {
 public:
  // Whether the leaf's values are just those that the test is about.
  using Suits = std::function<bool(const Leaf& leaf, const codec::VectorInfo& values)>;

  using ColumnTest::ColumnTest;

  void add(const codec::Path& path, std::unique_ptr<ColumnTest> test, Suits suits) {
    parts_.push_back({path, std::move(test), std::move(suits)});
  }
  void rescan() override {
    for (const Part& part : parts_) part.test->rescan();
  }

 private:
  struct Part {
    codec::Path path;
    std::unique_ptr<ColumnTest> test;
    Suits suits;
  };

  Pruning judge(const Subject& subject, EncodedFilter& encoded) override {
    Pruning all = Pruning::kExact;
    for (const auto& [path, test, suits] : parts_) {
      const std::optional<Leaf> leaf = subject.batch.leaf(subject.column, path);
      const bool applies = leaf && leaf->greatest_state < LeafState::kInRemainder &&
                           suits(*leaf, *subject.batch.statistics(leaf->values));
      const Pruning own = applies ? test->apply_to(leaf->values, subject.batch, encoded) : Pruning::kInexact;
      if (own == Pruning::kNoRows) return own;
      all = std::max(all, own);
    }
    return all;
  }

  std::vector<Part> parts_;
};

}  // namespace

std::optional<int> documents_behind(const Expression* expression) {
  if (const auto* cast = dynamic_cast<const CastByPath*>(expression))
    return cast->type().physical != PhysicalType::kFloat ? std::optional(cast->document_column()) : std::nullopt;
  const auto* text = dynamic_cast<const ByPaths*>(expression);
  return text != nullptr && text->kind() == Kind::kText ? std::optional(text->document_column()) : std::nullopt;
}

// A cast must be sure to raise no error for any of the rows.
std::unique_ptr<ColumnTest> test_at_path(const Expression& expression, std::unique_ptr<ColumnTest> test,
                                         bool is_of_nulls) {
  auto whole = std::make_unique<PathTest>(documents_behind(&expression).value_or(0));
  if (const auto* cast = dynamic_cast<const CastByPath*>(&expression)) {
    whole->add(cast->path(), std::move(test), [cast](const Leaf& leaf, const codec::VectorInfo& values) {
      if (!cast->takes_as_numbers(leaf)) return false;
      if (cast->type() == kNumericType || values.null_count == values.rows) return true;
      const Bounds range = range_of(cast->type());
      return leaf.has_integers && values.has_bounds && range.min <= values.min && values.max <= range.max;
    });
  } else {
    whole->add(static_cast<const ByPaths&>(expression).leaves()[0], std::move(test),
               [is_of_nulls](const Leaf& leaf, const codec::VectorInfo& /*values*/) {
                 return is_of_nulls || leaf.type == NodeType::kString;
               });
  }
  return whole;
}

std::unique_ptr<ColumnTest> test_of_documents(const Expression* condition) {
  const auto* use = dynamic_cast<const ByPaths*>(condition);
  if (use == nullptr || (use->kind() != Kind::kHasKey && use->kind() != Kind::kContains)) return nullptr;
  const int column = use->document_column();
  auto whole = std::make_unique<PathTest>(column);
  if (use->kind() == Kind::kHasKey) {
    if (use->is_nested()) return nullptr;  // An array's strings count too.
    whole->add(use->leaves()[0], null_test(column, false), [](const Leaf& leaf, const codec::VectorInfo& /*values*/) {
      return leaf.greatest_state == LeafState::kAbsent;
    });
  }
  for (size_t i = 0; i < use->terms().size(); ++i) {
    const ByPaths::Term& term = use->terms()[i];
    const Domain domain = term.type == NodeType::kString   ? Domain::kBytes
                          : term.type == NodeType::kNumber ? Domain::kNumeric
                                                           : Domain::kInteger;
    whole->add(use->leaves()[i], comparison_test(column, {domain, Sign::kEqual}, [&term] { return &term.value; }),
               [&term](const Leaf& leaf, const codec::VectorInfo& /*values*/) { return leaf.type == term.type; });
  }
  return whole;
}

}  // namespace colonnade::exec
