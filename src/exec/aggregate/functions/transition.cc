// Any aggregate, through its own transition and final functions.
//
// They find their memory and their call through an AggState. The one here has only what the server's functions for
// aggregates read.

#include "exec/aggregate/aggregate_function.h"
#include "pg/memory.h"
#include "pg/privileges.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "executor/execExpr.h"
#include "executor/executor.h"
#include "executor/nodeAgg.h"
#include "parser/parse_agg.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/expandeddatum.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace colonnade::exec {
namespace {

// These are server-style.

// It is the aggregate's owner who calls its functions.
void check_owner_may_call(Oid aggregate, Oid function) {
  HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(aggregate));
  if (!HeapTupleIsValid(row)) elog(ERROR, "cache lookup failed for function %u", aggregate);
  const Oid owner = static_cast<Form_pg_proc>(static_cast<void*>(GETSTRUCT(row)))->proowner;
  ReleaseSysCache(row);
  pg::check_may_execute(function, owner);
}

NullableDatum initial_state(HeapTuple definition, Oid type) {
  bool is_null = false;
  const Datum written = SysCacheGetAttr(AGGFNOID, definition, Anum_pg_aggregate_agginitval, &is_null);
  if (is_null) return {0, true};
  Oid input = InvalidOid;
  Oid parameter = InvalidOid;
  getTypeInputInfo(type, &input, &parameter);
  return {OidInputFunctionCall(input, TextDatumGetCString(written), parameter, -1)};
}

FunctionCallInfo prepare_call(AggState& context, const Aggref* call, Oid function, Expr* expression, int arguments) {
  check_owner_may_call(call->aggfnoid, function);
  auto* details = pg::make_zeroed<FmgrInfo>(1);
  fmgr_info(function, details);
  fmgr_info_set_expr(as_node(expression), details);
  auto* prepared = static_cast<FunctionCallInfo>(palloc0(SizeForFunctionCallInfo(arguments)));
  InitFunctionCallInfoData(*prepared, details, arguments, call->inputcollid, as_node(&context), nullptr);
  return prepared;
}

bool lacks_argument(FunctionCallInfo call, int first) {
  return call->flinfo->fn_strict &&
         std::any_of(call->args + first, call->args + call->nargs, [](NullableDatum one) { return one.isnull; });
}

class Transition final : public Reducer {
 public:
  explicit Transition(const AggregateCall& call) {
    pg_call([&] { prepare(call); });
    for (Expr* argument : call.arguments.first(step_->nargs - 1))
      columns_.push_back({ValueType::of(type_of(argument))});
  }

  void load(Batch& batch, const uint8_t* /*repeats*/) override {
    for (size_t i = 0; i < columns_.size(); ++i) {
      const Vector& values = batch.column(static_cast<int>(i));
      columns_[i].datums = to_datums(values, columns_[i].type, batch.arena());
      columns_[i].nulls = values.nulls;
    }
  }

  void add(uint32_t begin, uint32_t end) override {
    start_group();
    context_.curpertrans = &transition_;
    MemoryContext outer = CurrentMemoryContext;
    for (uint32_t row = begin; row < end; ++row) {
      MemoryContextSwitchTo(context_.tmpcontext->ecxt_per_tuple_memory);  // Copying a state leaves another one.
      CHECK_FOR_INTERRUPTS();
      for (size_t i = 0; i < columns_.size(); ++i)
        step_->args[i + 1] = {columns_[i].datums[row], columns_[i].nulls != nullptr && columns_[i].nulls[row] != 0};
      if (!lacks_argument(step_, 1)) advance();
      ResetExprContext(context_.tmpcontext);
    }
    MemoryContextSwitchTo(outer);
    context_.curpertrans = nullptr;
  }

  NullableDatum finish(uint64_t /*rows*/) override {
    start_group();
    if (final_ == nullptr) return state_;
    final_->args[0] = {MakeExpandedObjectReadOnly(state_.value, state_.isnull, transition_.transtypeLen),
                       state_.isnull};
    MemoryContext outer = MemoryContextSwitchTo(result_context_->ecxt_per_tuple_memory);
    for (int i = 1; i < final_->nargs; ++i) {
      final_->args[i] = {0, true};
      if (i <= list_length(direct_arguments_))
        final_->args[i].value =
            ExecEvalExpr(items<ExprState>(direct_arguments_)[i - 1], result_context_, &final_->args[i].isnull);
    }
    context_.curperagg = &aggregate_;
    final_->isnull = lacks_argument(final_, 0);
    const Datum result = final_->isnull ? 0 : FunctionCallInvoke(final_);
    context_.curperagg = nullptr;
    MemoryContextSwitchTo(outer);
    return {result, final_->isnull};
  }

  void restart() override {
    has_group_ = false;
    ReScanExprContext(context_.curaggcontext);
    ResetExprContext(result_context_);
  }

 private:
  struct Column {
    ValueType type;
    const Datum* datums = nullptr;
    const uint8_t* nulls = nullptr;
  };

  // The rest is server-style.
  void prepare(const AggregateCall& call) {
    auto* node = const_cast<Aggref*>(call.node);
    EState* executor = context_.ss.ps.state = call.plan_node->state;
    context_.ss.ps.type = T_AggState;
    context_.tmpcontext = CreateExprContext(executor);
    context_.curaggcontext = CreateExprContext(executor);
    context_.pertrans = &transition_;
    result_context_ = CreateExprContext(executor);
    aggregate_.aggref = transition_.aggref = node;
    get_typlenbyval(node->aggtranstype, &transition_.transtypeLen, &transition_.transtypeByVal);
    for (Expr* argument : call.direct_arguments)
      direct_arguments_ = lappend(direct_arguments_, ExecInitExpr(argument, call.plan_node));

    HeapTuple row = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(node->aggfnoid));
    if (!HeapTupleIsValid(row)) elog(ERROR, "cache lookup failed for aggregate %u", node->aggfnoid);
    const bool takes_extra = static_cast<Form_pg_aggregate>(static_cast<void*>(GETSTRUCT(row)))->aggfinalextra;
    initial_ = initial_state(row, node->aggtranstype);
    ReleaseSysCache(row);

    Oid types[FUNC_MAX_ARGS];
    const int count = get_aggregate_argtypes(node, types);
    const int direct = list_length(direct_arguments_);
    Expr* expression = nullptr;
    build_aggregate_transfn_expr(types, count, direct, node->aggvariadic, node->aggtranstype, node->inputcollid,
                                 call.transition_function, InvalidOid, &expression, nullptr);
    step_ = prepare_call(context_, node, call.transition_function, expression,
                         1 + (node->aggkind == AGGKIND_NORMAL ? count : list_length(node->args)));
    if (!OidIsValid(call.final_function)) return;
    const int final_count = 1 + (takes_extra ? count : direct);
    build_aggregate_finalfn_expr(types, final_count, node->aggtranstype, node->aggtype, node->inputcollid,
                                 call.final_function, &expression);
    final_ = prepare_call(context_, node, call.final_function, expression, final_count);
  }

  void set_state(NullableDatum value) {
    MemoryContext outer = MemoryContextSwitchTo(context_.curaggcontext->ecxt_per_tuple_memory);
    state_ = {value.isnull ? 0 : datumCopy(value.value, transition_.transtypeByVal, transition_.transtypeLen),
              value.isnull};
    MemoryContextSwitchTo(outer);
    awaits_first_value_ = value.isnull;
  }

  void start_group() {
    if (!std::exchange(has_group_, true)) set_state(initial_);
  }

  // A strict function's first value becomes the state, and a state that it has made NULL stays so.
  void advance() {
    if (step_->flinfo->fn_strict && state_.isnull) {
      if (awaits_first_value_) set_state(step_->args[1]);
      return;
    }
    step_->args[0] = state_;
    step_->isnull = false;
    Datum next = FunctionCallInvoke(step_);
    if (!transition_.transtypeByVal && next != state_.value)
      next = ExecAggCopyTransValue(&context_, &transition_, next, step_->isnull, state_.value, state_.isnull);
    state_ = {next, step_->isnull};
  }

  AggState context_{};
  AggStatePerTransData transition_{};
  AggStatePerAggData aggregate_{};
  ExprContext* result_context_ = nullptr;
  List* direct_arguments_ = NIL;
  FunctionCallInfo step_ = nullptr;
  FunctionCallInfo final_ = nullptr;
  NullableDatum initial_{};

  std::vector<Column> columns_;
  bool has_group_ = false;
  bool awaits_first_value_ = false;
  NullableDatum state_{};
};

AggregateResult start(const AggregateCall& call, Accumulators& accumulators) {
  Reduction reduction = reduction_for(call, std::make_unique<Transition>(call));
  if (call.node->aggkind != AGGKIND_NORMAL) reduction.order.clear();  // Such an aggregate sorts for itself.
  return accumulators.reduce(std::move(reduction));
}

}  // namespace

std::optional<AggregateFunction> find_transition(const AggregateCall& /*call*/) {
  return {{.start = start, .hazard = Hazard::kErrors, .keeps = AggregateFunction::Keeps::kRows, .has_kernel = false}};
}

}  // namespace colonnade::exec
