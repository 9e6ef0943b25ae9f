#include "planner/vector/explainer.h"

#include "pg/boundary.h"
#include "pg/version/differences.h"

extern "C" {
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#include "nodes/makefuncs.h"
#include "utils/ruleutils.h"
}

namespace colonnade::planner {

Explainer::Explainer(PlanState& node, List* ancestors, ExplainState* state)
    : node_(node),
      state_(state),
      context_(pg_call([&] { return set_deparse_context_plan(state->deparse_cxt, node.plan, ancestors); })) {}

std::string Explainer::text_of(void* expression) const {
  const bool qualified = state_->verbose || pg::range_table_size_of(*state_) > 1;
  return pg_call([&] { return deparse_expression(exec::as_node(expression), context_, qualified, false); });
}

std::string Explainer::column_text(int column) const {
  return text_of(exec::items<TargetEntry>(castNode(CustomScan, node_.plan)->custom_scan_tlist)[column]->expr);
}

void Explainer::text(const char* label, const std::string& text) const {
  pg_call([&] { ExplainPropertyText(label, text.c_str(), state_); });
}

void Explainer::list(const char* label, const std::vector<std::string>& members) const {
  if (members.empty() && state_->format == EXPLAIN_FORMAT_TEXT) return;
  pg_call([&] {
    List* texts = NIL;
    for (const std::string& member : members) texts = lappend(texts, pstrdup(member.c_str()));
    ExplainPropertyList(label, texts, state_);
  });
}

void Explainer::conditions(const char* label, List* conditions) const {
  if (conditions != NIL) text(label, text_of(pg_call([&] { return make_ands_explicit(conditions); })));
}

void Explainer::total(const char* label, exec::Counter counter) const {
  if (!state_->analyze || node_.instrument == nullptr) return;
  const auto value = static_cast<int64>(exec::counter(*node_.instrument, counter));
  pg_call([&] { ExplainPropertyInteger(label, nullptr, value, state_); });
}

void Explainer::disk_usage() const {
  if (!state_->analyze || node_.instrument == nullptr) return;
  const auto bytes = static_cast<int64>(exec::counter(*node_.instrument, exec::Counter::kSpilledBytes));
  if (bytes == 0 && state_->format == EXPLAIN_FORMAT_TEXT) return;
  pg_call([&] { ExplainPropertyInteger("Disk Usage", "kB", (bytes + 1023) / 1024, state_); });
}

void Explainer::row_by_row(exec::Driver& driver) const {
  std::vector<std::string> parts;
  for (const auto& [expression, reason] : driver.compiler().fallbacks()) {
    const std::string part = text_of(expression) + " (" + reason + ")";
    if (std::ranges::find(parts, part) == parts.end()) parts.push_back(part);
  }
  if (driver.has_stepped_for_errors()) parts.emplace_back("expressions that can fail (the query may stop early)");
  list("Row by Row", parts);
}

}  // namespace colonnade::planner
