#include "text_copy/vector_load.h"

#include <limits>

#include "exec/write/destination.h"
#include "exec/write/handover.h"
#include "exec/write/partition_survey.h"
#include "pg/boundary.h"
#include "text_copy/line_converter.h"

extern "C" {
#include "access/xact.h"
#include "commands/progress.h"
#include "nodes/miscnodes.h"
#include "utils/backend_progress.h"
}

namespace colonnade::text_copy {
namespace {

// A small COPY doesn't repay the setting up.
constexpr uint32_t kFirstSingleRows = 256;

// Once PostgreSQL has seen the end of a line.
Dialect dialect_of(const CopyFromStateData& state) {
  const CopyFormatOptions& options = state.opts;
  Dialect dialect{.is_csv = options.csv_mode,
                  .delimiter = options.delim[0],
                  .quote = options.csv_mode ? options.quote[0] : '\0',
                  .escape = options.csv_mode ? options.escape[0] : '\0',
                  .null_text = options.null_print,
                  .line_end = state.eol_type == EOL_NL   ? "\n"
                              : state.eol_type == EOL_CR ? "\r"
                                                         : "\r\n"};
  foreach_int(attnum, state.attnumlist)
      dialect.columns.push_back({options.force_notnull_flags[attnum - 1], options.force_null_flags[attnum - 1]});
  return dialect;
}

// Its methods are server-style.
class VectorLoad {
 public:
  explicit VectorLoad(CopyFromState state) : state_(state), servers_routine_(state->routine), converter_(state) {}

  uint64_t run() {
    const Routine routine{{.CopyFromOneRow = kCallback<next_row>}, this};
    const uint64_t single_rows = pg::copy_from(state_, routine);
    elog(DEBUG1, "copied " UINT64_FORMAT " rows by vector and " UINT64_FORMAT " by row", vector_rows_, single_rows);
    return vector_rows_ + single_rows;
  }

 private:
  struct Routine : CopyFromRoutine {
    VectorLoad* load;
  };

  struct Writing {
    Writing(CopyFromState state, CommandId command)
        : dialect(dialect_of(*state)), destination(state->rel, {.command = command, .is_frozen = state->opts.freeze}) {}

    Dialect dialect;
    exec::Destination destination;
  };

  static bool next_row(CopyFromState state, ExprContext* context, Datum* values, bool* nulls) {
    VectorLoad& load = *static_cast<const Routine*>(pg::routine_of(state))->load;
    if (load.rows_to_pass_ == 0) load.insert_buffered_lines(context);
    return load.pass_row(context, values, nulls);
  }

  bool start_writing();
  void insert_buffered_lines(ExprContext* context);
  uint32_t convert_lines(ExprContext* context);
  bool read_lines(ExprContext* context);
  void show_line(uint32_t row) const;
  bool pass_row(ExprContext* context, Datum* values, bool* nulls);

  CopyFromState state_;
  const CopyFromRoutine* servers_routine_;
  CommandId command_ = GetCurrentCommandId(true);
  LineConverter converter_;
  Writing* writing_ = nullptr;
  exec::Handover handover_;
  uint64_t rows_to_pass_ = kFirstSingleRows;
  uint32_t most_lines_ = kBatchRows;
  uint64_t vector_rows_ = 0;
  uint64_t passed_rows_ = 0;

  Arena arena_;
  std::string_view text_;
  Lines lines_{};
  uint64_t lines_before_ = 0;
  uint32_t converted_lines_ = 0;
  uint32_t next_line_ = 0;  // That is neither inserted nor handed back.
};

// Of the callbacks for an error's context, this one runs before PostgreSQL's, which shows the line.
uint32_t VectorLoad::convert_lines(ExprContext* context) {
  const auto show = [](void* self) {
    const VectorLoad& load = *static_cast<VectorLoad*>(self);
    load.show_line(load.converter_.row_in_work());
  };
  ErrorContextCallback showing{error_context_stack, show, this};
  error_context_stack = &showing;
  const uint32_t count = converter_.convert(lines_, context, arena_);
  error_context_stack = showing.previous;
  state_->line_buf_valid = false;
  state_->cur_lineno = lines_before_;
  return count;
}

// Takes as many lines from the buffer as it can convert. False if that is none.
bool VectorLoad::read_lines(ExprContext* context) {
  arena_.reset();
  const int end = std::min<int>(state_->input_buf_len, INPUT_BUF_SIZE - kSlack);
  text_ = {state_->input_buf + state_->input_buf_index, size_t(std::max(end - state_->input_buf_index, 0))};
  lines_ = split_lines(writing_->dialect, text_, most_lines_, arena_);
  lines_before_ = state_->cur_lineno;
  next_line_ = 0;
  converted_lines_ = lines_.count == 0 ? 0 : convert_lines(context);
  // With ON_ERROR, bad values may be many.
  most_lines_ = std::clamp(2 * (converted_lines_ < lines_.count ? converted_lines_ : most_lines_), 16U, kBatchRows);
  if (converted_lines_ == 0) return false;
  state_->input_buf_index += static_cast<int>(lines_.ends[converted_lines_ - 1]);
  writing_->destination.start(converter_.columns(), converted_lines_);
  return true;
}

bool VectorLoad::start_writing() {
  const exec::PartitionSurvey survey(state_->rel);
  if (state_->eol_type == EOL_UNKNOWN || !survey.suits_copy(converter_.draws_from_sequence())) return false;
  handover_ = exec::Handover::for_copy(survey.has_foreign);
  MemoryContext outer = MemoryContextSwitchTo(state_->copycontext);
  writing_ = pg::make<Writing>(state_->copycontext, state_, command_);
  MemoryContextSwitchTo(outer);
  return true;
}

void VectorLoad::insert_buffered_lines(ExprContext* context) {
  if (writing_ == nullptr && !start_writing()) {
    rows_to_pass_ = std::numeric_limits<uint64_t>::max();
    return;
  }
  state_->line_buf_valid = false;
  uint32_t run = 0;
  const auto go_to_line = [this](uint32_t line) { state_->cur_lineno = lines_before_ + lines_.numbers[line]; };
  while (next_line_ < converted_lines_ || read_lines(context)) {
    const uint32_t end = writing_->destination.insert_from(next_line_, go_to_line);
    run += end - std::exchange(next_line_, end);
    if (next_line_ < converted_lines_) break;
    go_to_line(end - 1);
  }
  vector_rows_ += run;
  pgstat_progress_update_param(PROGRESS_COPY_TUPLES_PROCESSED, static_cast<int64>(vector_rows_ + passed_rows_));
  rows_to_pass_ = handover_.rows_after(run);
}

// For the context of an error.
void VectorLoad::show_line(uint32_t row) const {
  const uint32_t start = row == 0 ? 0 : lines_.ends[row - 1];
  resetStringInfo(&state_->line_buf);
  appendBinaryStringInfo(&state_->line_buf, &text_[start],
                         int(lines_.ends[row] - start - writing_->dialect.line_end.size()));
  state_->line_buf_valid = true;
  state_->cur_lineno = lines_before_ + lines_.numbers[row];
}

bool VectorLoad::pass_row(ExprContext* context, Datum* values, bool* nulls) {
  if (next_line_ < converted_lines_) {
    show_line(next_line_);
    converter_.fill_row(next_line_++, values, nulls, arena_);
  } else if (servers_routine_->CopyFromOneRow(state_, context, values, nulls)) {
    converter_.add_defaults(context, values, nulls);
    if (SOFT_ERROR_OCCURRED(state_->escontext)) return true;
  } else {
    if (writing_ != nullptr) writing_->destination.close();
    return false;
  }
  ++passed_rows_;
  // The next vectors must not overtake rows that PostgreSQL still holds.
  if (--rows_to_pass_ == 0) state_->line_buf.len = pg::kFlushingLineLength;
  return true;
}

}  // namespace

uint64_t load_by_vectors(CopyFromState state) {
  MemoryContext outer = MemoryContextSwitchTo(state->copycontext);
  auto* load = pg::make<VectorLoad>(state->copycontext, state);
  MemoryContextSwitchTo(outer);
  return load->run();
}

}  // namespace colonnade::text_copy
