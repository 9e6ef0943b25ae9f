#include "exec/expr/compiler.h"

#include "exec/expr/array_elements.h"
#include "exec/expr/cached_by_value.h"
#include "exec/expr/choice.h"
#include "exec/expr/equivalents.h"
#include "exec/expr/function_call.h"
#include "exec/expr/in_list.h"
#include "exec/expr/in_subquery.h"
#include "exec/expr/interpreted.h"
#include "exec/expr/logic.h"
#include "exec/expr/screened.h"
#include "pg/boundary.h"

extern "C" {
#include "executor/executor.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"
}

namespace colonnade::exec {
namespace {

Expr* first_of(List* nodes) { return static_cast<Expr*>(linitial(nodes)); }
Expr* last_of(List* nodes) { return static_cast<Expr*>(llast(nodes)); }

}  // namespace

ScanState* stand_in_for_scan(Relation table, EState& executor) {
  auto* scan = makeNode(SeqScanState);
  scan->ss.ps.state = &executor;
  scan->ss.ps.plan = &makeNode(SeqScan)->scan.plan;
  scan->ss.ss_ScanTupleSlot = ExecInitExtraTupleSlot(&executor, RelationGetDescr(table), &TTSOpsVirtual);
  return &scan->ss;
}

void forget_repeated_subqueries(PlanState& node) {
  Bitmapset* seen = nullptr;
  List* kept = NIL;
  for (SubPlanState* subquery : items<SubPlanState>(node.subPlan)) {
    if (!bms_is_member(subquery->subplan->plan_id, seen)) kept = lappend(kept, subquery);
    seen = bms_add_member(seen, subquery->subplan->plan_id);
  }
  node.subPlan = kept;
}

Compiler::Compiler(ScanState* node) : node_(node), dependencies_(node->ps.state->es_plannedstmt->subplans) {}

Expression* Compiler::compile(Expr* node, int first_column) {
  first_column_ = first_column;
  Expression* expression = translate(node);
  dependencies_.forget();
  return expression;
}

Constant* Compiler::compile_constant(Expr* node) {
  return make<Constant>(ValueType::of(type_of(node)), node, interpreter());
}

RowExpression* Compiler::compile_for_rows(Expr* node) {
  first_column_ = 0;
  return interpret(node, ValueType::of(type_of(node)));
}

Expression* Compiler::compiled(const Expr* node) const {
  const auto found = translations_.find(node);
  return found == translations_.end() ? nullptr : found->second;
}

void Compiler::rescan() {
  for (const auto& expression : expressions_) expression->rescan();
  constants_.reset();
  if (context_ != nullptr) pg_call([&] { ReScanExprContext(context_); });
}

void Compiler::release_memory() {
  for (const auto& expression : expressions_) expression->release_memory();
  constants_ = {};
}

std::vector<Compiler::Fallback> Compiler::fallbacks() const {
  std::vector<Fallback> fallbacks;
  fallbacks.reserve(interpreted_.size() + calls_.size());
  for (Expr* node : interpreted_) fallbacks.push_back({node, "no vector form"});
  for (const auto& [node, call] : calls_) {
    if (!call->has_kernel()) fallbacks.push_back({node, "no vector kernel"});
    if (call->kernel_declined()) fallbacks.push_back({node, "values beyond its kernel", true});
  }
  return fallbacks;
}

Expression* Compiler::translate(Expr* node) {
  const ValueType type = ValueType::of(type_of(node));
  if (IsA(node, Var)) return make<ColumnReference>(type, castNode(Var, node)->varattno - 1 - first_column_);
  if (IsA(node, CaseTestExpr)) return make<ColumnReference>(type, case_operand_->column);
  pg_call(check_stack_depth);
  Expression* by_paths = is_within_path_ ? nullptr : translate_paths(node);
  if (by_paths == nullptr) return translate_generally(node);
  by_paths->set_traits(dependencies_.of(node));
  return translations_[node] = by_paths;
}

// Null unless it is a use of paths, or a cast of one to a number.
Expression* Compiler::translate_paths(Expr* node) {
  ParamListInfo parameters = node_->ps.state->es_param_list_info;
  if (const auto cast = pg_call([=] { return number_cast_in(as_node(node), parameters); }))
    return make<CastByPath>(*cast, cast->access.column->varattno - 1 - first_column_, translate_generally(node));
  const std::optional<PathUse> use = pg_call([=] { return path_use_in(as_node(node), parameters); });
  if (!use) return nullptr;
  is_within_path_ = true;
  Expression* general = translate_generally(use->is_access() ? pg_call([&] { return by_single_keys(*use); }) : node);
  is_within_path_ = false;
  ByPaths::Conversions conversions{};
  for (size_t i = 0; use->is_access() && i < conversions.size(); ++i) {
    conversions[i] = make<Memoized>(make<LeafConversion>(codec::NodeType(i + 1), use->kind == PathUse::Kind::kText),
                                    make<ColumnReference>(kByteaType, 0), cache_budget_, speculation_);
  }
  const int column = use->column->varattno - 1 - first_column_;
  Expression* for_pruned = general;
  if (use->kind == PathUse::Kind::kOther)
    for_pruned = make<CachedByValue>(general, std::vector<Expression*>{make<ColumnReference>(kByteaType, column)},
                                     cache_budget_, speculation_);
  cache_budget_.users += use->is_access() || for_pruned != general ? 1 : 0;
  return make<ByPaths>(*use, column, general, for_pruned, conversions);
}

// What an expression of one column depends on: the column, or else one path of it. Null for several paths, each of
// whose uses is then remembered by itself, and for a cast that is quicker than its path's text.
Expr* Compiler::memo_key_of(Expr* node, Var& column) const {
  if (is_within_path_ || !is_document(column.vartype)) return &column.xpr;
  return pg_call([&, parameters = node_->ps.state->es_param_list_info]() -> Expr* {
    List* uses = NIL;
    bool is_keyed = true;
    if (uses_whole_documents(node, column, parameters, [&](Node* part, const PathUse& use) {
          uses = list_append_unique(uses, part);
          is_keyed = is_keyed && use.is_access();
        }))
      return &column.xpr;
    const auto is_cast = [=](Node* part) { return part != as_node(node) && number_cast_in(part, parameters); };
    return is_keyed && list_length(uses) == 1 && !any_node(node, is_cast) ? first_of(uses) : nullptr;
  });
}

// Its frame is on the stack once for each level of an expression, and must be no larger than the parser's. So what it
// does before and after the operands is kept out of line.
Expression* Compiler::translate_generally(Expr* node) {
  if (Expr* equivalent = pg_call([node] { return with_vector_form(node); })) return translate(equivalent);
  const ValueType type = ValueType::of(type_of(node));
  const Dependencies dependencies = dependencies_.of(node);
  const std::optional<SoleInput> input = memoizing_ ? std::nullopt : sole_input_of(node, dependencies);
  if (input) memoizing_ = true;
  // The parts of a volatile expression must run row by row, in their order.
  Expression* expression =
      dependencies.is_constant() || dependencies.hazard == Hazard::kEffects ? nullptr : translate_by_kind(node, type);
  if (expression == nullptr) expression = leave_to_interpreter(node, type, dependencies);
  expression->set_traits(dependencies);
  translations_.emplace(node, expression);
  if (!input) return expression;
  memoizing_ = false;
  return expression->is_costly() ? with_shortcuts(expression, node, *input, dependencies) : expression;
}

[[gnu::noinline]] std::optional<Compiler::SoleInput> Compiler::sole_input_of(Expr* node,
                                                                             const Dependencies& dependencies) const {
  const std::optional<int> column = sole_column_of(dependencies);
  if (!column) return std::nullopt;
  const std::vector<Var*> variables = variables_of(node);
  if (variables.empty()) return {{*column, nullptr}};
  Expr* key = memo_key_of(node, *variables[0]);
  return key != nullptr ? std::optional<SoleInput>({*column, key}) : std::nullopt;
}

[[gnu::noinline]] Expression* Compiler::leave_to_interpreter(Expr* node, const ValueType& type,
                                                             const Dependencies& dependencies) {
  if (dependencies.is_constant()) return make<Constant>(type, node, interpreter());
  Expression* expression = interpret(node, type);
  interpreted_.push_back(node);
  const bool may_cache = IsA(node, SubPlan) && dependencies.hazard != Hazard::kEffects && !dependencies.on_case_operand;
  return may_cache ? with_cache(expression, node) : expression;
}

[[gnu::noinline]] Expression* Compiler::with_shortcuts(Expression* expression, Expr* node, SoleInput input,
                                                       const Dependencies& dependencies) {
  ++cache_budget_.users;
  Expression* key =
      input.key != nullptr ? translate(input.key) : make<ColumnReference>(expression->type(), input.column);
  expression = make<Memoized>(expression, key, cache_budget_, speculation_);
  expression->set_traits(dependencies);
  std::vector<Screened::Test> tests = Screened::tests_in(node, *this);
  if (tests.empty()) return expression;
  expression = make<Screened>(expression, input.column, std::move(tests), node_->ps, speculation_);
  expression->set_traits(dependencies);
  return expression;
}

// The one column of the batches whose value decides that of the expression.
std::optional<int> Compiler::sole_column_of(Dependencies dependencies) const {
  const bool on_case_operand = std::exchange(dependencies.on_case_operand, false);
  if (on_case_operand)
    return dependencies.is_constant() && case_operand_ ? std::optional(case_operand_->column) : std::nullopt;
  return dependencies.column >= 0 && dependencies.is_repeatable() ? std::optional(dependencies.column - first_column_)
                                                                  : std::nullopt;
}

// Null for what has no vector form.
Expression* Compiler::translate_by_kind(Expr* node, const ValueType& type) {
  switch (nodeTag(node)) {
    case T_FuncExpr: {
      const FuncExpr* call = castNode(FuncExpr, node);
      return translate_call(node, type, call->funcid, call->inputcollid, call->args);
    }
    case T_OpExpr:
    case T_DistinctExpr:
    case T_NullIfExpr: return translate_operator(reinterpret_cast<OpExpr*>(node), type);
    case T_ScalarArrayOpExpr: return translate_array_operator(castNode(ScalarArrayOpExpr, node));
    case T_SubscriptingRef: return translate_subscripts(castNode(SubscriptingRef, node));
    case T_SubPlan: return translate_subplan(castNode(SubPlan, node));
    case T_BoolExpr: return translate_boolean(castNode(BoolExpr, node));
    case T_BooleanTest: return translate_boolean_test(castNode(BooleanTest, node));
    case T_NullTest: {
      const NullTest* test = castNode(NullTest, node);
      const bool wants_null = test->nulltesttype == IS_NULL;
      if (test->argisrow) return nullptr;
      return make<TruthTable>(translate(test->arg), TruthTable::Outcomes{!wants_null, !wants_null, wants_null});
    }
    case T_RelabelType: {
      Expr* operand = castNode(RelabelType, node)->arg;
      return ValueType::of(type_of(operand)) == type ? translate(operand) : nullptr;
    }
    case T_CaseExpr: return translate_case(castNode(CaseExpr, node), type);
    case T_CoalesceExpr: return make<Coalesce>(type, translate_all(castNode(CoalesceExpr, node)->args));
    case T_MinMaxExpr: return translate_min_max(castNode(MinMaxExpr, node), type);
    default: return nullptr;
  }
}

std::vector<Expression*> Compiler::translate_all(List* nodes) {
  std::vector<Expression*> expressions;
  for (Expr* node : items<Expr>(nodes)) expressions.push_back(translate(node));
  return expressions;
}

// Other functions are left to the interpreter, which also keeps their statistics.
FunctionCall* Compiler::translate_call(Expr* node, const ValueType& type, Oid function, Oid collation, List* args) {
  if (builtin_name(function).empty()) return nullptr;
  auto* call =
      make<FunctionCall>(type, FunctionCall::Definition{function, collation, node}, translate_all(args), speculation_);
  calls_.emplace_back(node, call);
  return call;
}

Expression* Compiler::translate_operator(OpExpr* node, const ValueType& type) {
  if (IsA(node, OpExpr)) return translate_call(&node->xpr, type, node->opfuncid, node->inputcollid, node->args);
  if (!Comparison::of_function(node->opfuncid)) return nullptr;
  FunctionCall* equality = translate_call(&node->xpr, kBooleanType, node->opfuncid, node->inputcollid, node->args);
  if (IsA(node, DistinctExpr)) return make<DistinctTest>(equality);
  return make<NullIf>(type, equality);
}

Expression* Compiler::translate_array_operator(ScalarArrayOpExpr* node) {
  Expr* operand = first_of(node->args);
  Expr* array = last_of(node->args);
  const Oid equals = node->useOr ? node->opno : pg_call([&] { return get_negator(node->opno); });
  if (!OidIsValid(equals) || !Equality::supports(equals, type_of(operand))) return nullptr;
  if (!dependencies_.of(array).is_constant()) {
    std::optional<Comparison> comparison = Comparison::of_operator(equals);
    if (comparison) comparison = comparison->without_collation(node->inputcollid);
    const auto element = ElementType::of(pg_call([array] { return get_base_element_type(exprType(as_node(array))); }));
    if (!comparison || !element || (comparison->domain != Domain::kInteger && comparison->domain != Domain::kBytes))
      return nullptr;
    return make<InArray>(*element, translate(operand), translate(array), !node->useOr);
  }
  Expression* values = translate(operand);
  const Equality equality(equals, node->inputcollid, values->type());
  return make<InList>(values, static_cast<Constant*>(translate(array)), equality, !node->useOr, speculation_);
}

Expression* Compiler::translate_subscripts(SubscriptingRef* node) {
  const bool is_element = node->refassgnexpr == nullptr && node->reflowerindexpr == NIL &&
                          list_length(node->refupperindexpr) == 1 && pg_call([node] {
                            return get_element_type(node->refcontainertype) == node->refelemtype &&
                                   get_typlen(node->refcontainertype) == -1;
                          });
  const auto element = is_element && OidIsValid(node->refelemtype) ? ElementType::of(node->refelemtype) : std::nullopt;
  return element ? make<ArrayElement>(*element, translate(node->refexpr), translate(first_of(node->refupperindexpr)))
                 : nullptr;
}

Expression* Compiler::translate_subplan(SubPlan* node) {
  std::vector<Expression*> operands;
  std::vector<Equality> equalities;
  for (const OpExpr* comparison : InSubquery::comparisons_of(*node, *node_->ps.state)) {
    operands.push_back(translate(first_of(comparison->args)));
    equalities.emplace_back(comparison->opno, comparison->inputcollid, operands.back()->type());
  }
  if (operands.empty()) return nullptr;
  return make<InSubquery>(std::move(operands), std::move(equalities), *node, *node_->ps.state, speculation_,
                          interpret(reinterpret_cast<Expr*>(node), kBooleanType));
}

Expression* Compiler::with_cache(Expression* subquery, Expr* node) {
  std::vector<Expression*> columns;
  for (Var* column : variables_of(node)) columns.push_back(translate(&column->xpr));
  if (columns.empty() || castNode(SubPlan, node)->useHashTable) return subquery;
  ++cache_budget_.users;
  return make<CachedByValue>(subquery, std::move(columns), cache_budget_, speculation_);
}

Expression* Compiler::translate_boolean(BoolExpr* node) {
  if (node->boolop == NOT_EXPR)
    return make<TruthTable>(translate(first_of(node->args)), TruthTable::Outcomes{false, true});
  const auto kind = node->boolop == AND_EXPR ? Connective::Kind::kAnd : Connective::Kind::kOr;
  return make<Connective>(kind, translate_all(node->args));
}

Expression* Compiler::translate_boolean_test(BooleanTest* node) {
  const BoolTestType test = node->booltesttype;
  const bool negated = test == IS_NOT_TRUE || test == IS_NOT_FALSE || test == IS_NOT_UNKNOWN;
  const auto outcome = [&](BoolTestType is, BoolTestType is_not) { return (test == is || test == is_not) != negated; };
  const TruthTable::Outcomes outcomes{outcome(IS_TRUE, IS_NOT_TRUE), outcome(IS_FALSE, IS_NOT_FALSE),
                                      outcome(IS_UNKNOWN, IS_NOT_UNKNOWN)};
  return make<TruthTable>(translate(node->arg), outcomes);
}

Expression* Compiler::translate_case(CaseExpr* node, const ValueType& type) {
  Expression* operand = node->arg == nullptr ? nullptr : translate(node->arg);
  const auto outer_operand = case_operand_;
  const bool is_computed = operand != nullptr && !operand->column();
  const int extra_column = node_->ss_ScanTupleSlot->tts_tupleDescriptor->natts + case_depth_++;
  if (operand != nullptr) case_operand_ = {operand->column().value_or(extra_column), operand->type()};
  std::vector<Case::Branch> branches;
  for (CaseWhen* when : items<CaseWhen>(node->args))
    branches.push_back({translate(when->expr), translate(when->result)});
  Expression* choice = make<Case>(type, std::move(branches), translate(node->defresult));
  case_operand_ = outer_operand;
  --case_depth_;
  return is_computed ? make<WithOperand>(operand, extra_column, choice) : choice;
}

Expression* Compiler::translate_min_max(MinMaxExpr* node, const ValueType& type) {
  const TypeCacheEntry* operators =
      pg_call([&] { return lookup_type_cache(node->minmaxtype, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR); });
  const Oid op = node->op == IS_LEAST ? operators->lt_opr : operators->gt_opr;
  if (!OidIsValid(op) || !Comparison::of_operator(op)) return nullptr;
  if (type.physical == PhysicalType::kBytes && !OidIsValid(node->inputcollid)) return nullptr;
  return make<FirstInOrder>(type, translate_all(node->args), op, node->inputcollid);
}

RowExpression* Compiler::interpret(Expr* node, const ValueType& type) {
  SlotFiller inputs;
  inputs.add_inputs(node, first_column_, node_->ps);
  const auto case_operand = case_operand_ && dependencies_.of(node).on_case_operand ? case_operand_ : std::nullopt;
  auto* expression = make<RowExpression>(type, node, std::move(inputs), case_operand, interpreter());
  expression->set_traits(dependencies_.of(node));
  if (expression->runs_subquery()) pg_call([this] { forget_repeated_subqueries(node_->ps); });
  return expression;
}

Interpreter Compiler::interpreter() {
  pg_call([&] {
    if (context_ != nullptr) return;
    EState* executor = node_->ps.state;
    MemoryContext outer = MemoryContextSwitchTo(executor->es_query_cxt);
    context_ = CreateExprContext(executor);
    context_->ecxt_scantuple = ExecStoreAllNullTuple(
        ExecInitExtraTupleSlot(executor, node_->ss_ScanTupleSlot->tts_tupleDescriptor, &TTSOpsVirtual));
    MemoryContextSwitchTo(outer);
  });
  return {&node_->ps, context_, speculation_, constants_};
}

}  // namespace colonnade::exec
