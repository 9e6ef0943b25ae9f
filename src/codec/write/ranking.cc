#include "codec/write/ranking.h"
#include "codec/write/interruption.h"

#include <algorithm>

#include "codec/write/sample.h"

namespace colonnade::codec {
namespace {

struct Trial {
  const Encoding* encoding;
  double bytes = 0;
  double cost = 0;
  bool accepted = false;  // Any of the sample.
};

// The encoding that takes any values of this column.
const Encoding& fallback_for(const Column& column) {
  if (column.holds_strings()) return encoding_of(EncodingId::kPlain);
  return encoding_of(column.kind == ValueKind::kNumeric ? EncodingId::kMixedNumeric : EncodingId::kWords);
}

// The candidates, and last the fallback.
std::vector<Trial> candidates(EncodeContext& context) {
  const Column& column = context.column;
  const Encoding& fallback = fallback_for(column);
  const std::optional<EncodingId> forced = context.options.forced_encoding;
  std::vector<Trial> trials;
  for (const Encoding* encoding : kEncodings) {
    const Encoding::Traits& traits = encoding->traits();
    const bool suits =
        can_hold(traits.input, column.kind) && (traits.input == Input::kStrings) == column.holds_strings();
    if (!suits || traits.coded || encoding == &fallback || (forced && forced != traits.id)) continue;
    if (encoding->prepare(context)) trials.push_back({encoding});
  }
  trials.push_back({&fallback});
  return trials;
}

// Where a candidate declines the values, it is charged what the fallback takes.
void try_on(const VectorValues& values, EncodeContext& context, std::vector<Trial>& trials, ByteBuffer& scratch) {
  Trial fallback{};
  for (auto trial = trials.rbegin(); trial != trials.rend(); ++trial) {
    allow_interruption();
    VectorDescriptor descriptor;
    scratch.clear();
    Trial outcome = fallback;
    if (trial->encoding->encode(values, context, descriptor, scratch)) {
      trial->accepted = true;
      outcome.bytes = static_cast<double>(scratch.size());
      outcome.cost = outcome.bytes * trial->encoding->traits().weight;
    }
    if (trial == trials.rbegin()) fallback = outcome;
    trial->bytes += outcome.bytes;
    trial->cost += outcome.cost;
  }
}

}  // namespace

Ranking rank_encodings(EncodeContext& context, VectorValues& values) {
  std::vector<Trial> trials = candidates(context);
  const Encoding* fallback = trials.back().encoding;

  ByteBuffer scratch;
  double sampled_rows = 0;
  for (const RowRange range : sample_ranges(context.column, context.options)) {
    values.select(context.column, range);
    values.load_values();
    try_on(values, context, trials, scratch);
    sampled_rows += range.count;
  }
  if (!context.options.forced_encoding) {
    std::erase_if(trials, [](const Trial& trial) { return !trial.accepted && trial.encoding->traits().weight != 0; });
    std::ranges::stable_sort(trials, {}, &Trial::cost);
  }

  Ranking ranking{.bytes_per_row = trials.front().bytes / sampled_rows};
  for (const Trial& trial : trials) {
    ranking.encodings.push_back(trial.encoding);
    if (trial.encoding == fallback) break;
  }
  return ranking;
}

}  // namespace colonnade::codec
