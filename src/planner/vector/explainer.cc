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

Explainer::Explainer(exec::Driver& driver, List* ancestors, ExplainState* state)
    : driver_(driver),
      node_(driver.node().ps),
      counts_(driver.final_counts()),
      state_(state),
      context_(pg_call([&] { return set_deparse_context_plan(state->deparse_cxt, node_.plan, ancestors); })) {}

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

bool Explainer::has_run() const { return state_->analyze && node_.instrument != nullptr; }

void Explainer::total(const char* label, exec::Counter counter) const {
  if (has_run()) pg_call([&] { ExplainPropertyUInteger(label, nullptr, counts_[counter], state_); });
}

void Explainer::resources(std::span<PlanState* const> children) const {
  if (!has_run()) return;
  const auto kilobytes = [this](const char* label, exec::Counter counter) {
    if (counts_[counter] > 0 || state_->format != EXPLAIN_FORMAT_TEXT)
      pg_call([&] { ExplainPropertyUInteger(label, "kB", (counts_[counter] + 1023) / 1024, state_); });
  };
  if (state_->timing && node_.instrument->nloops > 0) {
    double seconds = node_.instrument->total;
    for (PlanState* child : children) {
      pg_call([child] { InstrEndLoop(child->instrument); });
      seconds -= child->instrument->total;
    }
    const double each_loop = 1000 * std::max(seconds, 0.0) / node_.instrument->nloops;
    pg_call([&] { ExplainPropertyFloat("Own Time", "ms", each_loop, 3, state_); });
  }
  if (!conceals_values_) kilobytes("Peak Memory", exec::Counter::kPeakMemory);
  kilobytes("Disk Usage", exec::Counter::kSpilledBytes);
  total_if_any("Rows Exchanged", exec::Counter::kExchangedRows);
  total_if_any("Rows Searched Compressed", exec::Counter::kRowsSearchedCompressed);
}

void Explainer::row_by_row() const {
  // A long chain of calls would be spelled out once for each of its links.
  constexpr size_t kMaxParts = 20;
  std::vector<std::string> parts;
  size_t tried = 0;
  for (const auto& [expression, reason, depends_on_values] : driver_.compiler().fallbacks()) {
    if (depends_on_values && conceals_values_) continue;
    if (++tried > 5 * kMaxParts || parts.size() == kMaxParts) {
      parts.emplace_back("and more");
      break;
    }
    const std::string part = text_of(expression) + " (" + reason + ")";
    if (std::ranges::find(parts, part) == parts.end()) parts.push_back(part);
  }
  if (counts_[exec::Counter::kSteps] > 0 && !conceals_values_)
    parts.emplace_back("expressions that can fail (the query may stop early)");
  list("Row by Row", parts);
}

}  // namespace colonnade::planner
