#include "importers/table/row_order.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"

namespace gpuvane::importers {
namespace {

using Rows = std::span<const RowClue>;
using RoundsEnd = RowOrder::RoundsEnd;

constexpr std::size_t kUsualMostGpus = 16;
constexpr Duration kSlowestStep = 250ms;  // the longest usual time between two rows of one round
constexpr Duration kQuickStep = 20ms;     // rows this close together are surely of one round
constexpr double kLeastRegularity = 0.6;  // more than this share of the rounds must have the same size

Duration step_before(Rows rows, std::size_t i) {
  return abs(rows[i].time.value_or(0s) - rows[i - 1].time.value_or(0s));
}

Duration median(std::vector<Duration> steps) {
  if (steps.empty()) return 0s;
  std::ranges::nth_element(steps, steps.begin() + steps.size() / 2);
  return steps[steps.size() / 2];
}

// Describes the rounds that result from one way of dividing the rows.
struct RoundSplit {
  std::size_t count = 0;
  std::size_t usual_size = 0;
  double regularity = 0;    // the share of the rounds that have that size
  Duration step_within{};   // the median time between two rows of one round
  Duration step_between{};  // the median time from the last row of a round to the first of the next
};

template <typename Predicate>
RoundSplit split_where(Rows rows, Predicate starts_round) {
  std::vector<std::size_t> sizes{1};
  std::vector<Duration> within;
  std::vector<Duration> between;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    if (starts_round(i)) sizes.push_back(0);
    (++sizes.back() == 1 ? between : within).push_back(step_before(rows, i));
  }
  RoundSplit rounds{.count = sizes.size(), .step_within = median(within), .step_between = median(between)};
  // The last round may be cut short, and so may the first.
  if (sizes.size() > 1 && sizes.back() < sizes[sizes.size() - 2]) sizes.pop_back();
  if (sizes.size() > 2 && sizes[0] < sizes[1]) sizes.erase(sizes.begin());
  std::map<std::size_t, std::size_t> counts;
  for (const std::size_t size : sizes) ++counts[size];
  const auto usual =
      std::ranges::max_element(counts, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); });
  rounds.usual_size = usual->first;
  rounds.regularity = static_cast<double>(usual->second) / static_cast<double>(sizes.size());
  return rounds;
}

// Rounds end at dividers if a shell loop wrote a time marker or a header before each one. A logger that was restarted
// also repeats its header, but with many rounds in between, which the sizes and times here rule out.
std::optional<RowOrder> order_by_dividers(Rows rows) {
  const RoundSplit rounds = split_where(rows, [&](std::size_t i) { return rows[i].before != Divider::none; });
  const bool marked = std::ranges::any_of(rows, [](const RowClue& row) { return row.before == Divider::marker; });
  const bool few = rounds.usual_size <= kUsualMostGpus;
  const bool headers_are_regular = rounds.count > 1 && rounds.regularity > kLeastRegularity && (few || rows[0].time);
  const bool each_round = marked ? rounds.count > 1 || few : headers_are_regular;
  if (!each_round || rounds.step_within > kSlowestStep) return std::nullopt;
  // Two or three slow rounds under headers may just as well be short runs of a logger that samples one GPU.
  if (!marked && rows[0].time && rounds.step_within > kQuickStep && rounds.count < 4) return std::nullopt;
  return RowOrder{RoundsEnd::at_divider, rounds.usual_size};
}

// Rounds end at pauses if the rows come in bursts of one size, with much longer times between the bursts. This tries
// several lengths of pause, and takes the one that gives the most regular rounds.
std::optional<RowOrder> order_by_pauses(Rows rows) {
  constexpr std::array<Duration, 10> kSteps{2s, 1s, 500ms, 200ms, 100ms, 50ms, 20ms, 5ms, 2ms, 0ms};
  std::optional<RowOrder> best;
  double best_regularity = kLeastRegularity;
  for (const Duration longest : kSteps) {
    const RoundSplit rounds = split_where(rows, [&](std::size_t i) { return step_before(rows, i) > longest; });
    const bool lone_burst = rounds.count == 1 && rounds.usual_size <= kUsualMostGpus && longest <= 50ms;
    // A few rounds may be regular by chance, so they need clearer pauses.
    const int contrast = rounds.count > 3 ? 3 : 10;
    const bool bursts =
        rounds.count > 1 && rounds.step_within <= kSlowestStep && rounds.step_between > contrast * rounds.step_within;
    if ((lone_burst || bursts) && rounds.usual_size > 1 && rounds.regularity > best_regularity) {
      best = RowOrder{RoundsEnd::at_pause, rounds.usual_size, longest};
      best_regularity = rounds.regularity;
    }
  }
  return best;
}

// The mean difference in used memory between rows that are `distance` apart.
double change_over(Rows rows, std::size_t distance) {
  double sum = 0;
  for (std::size_t i = distance; i < rows.size(); ++i)
    sum += std::abs(rows[i].memory_used_mib - rows[i - distance].memory_used_mib);
  return sum / static_cast<double>(std::max<std::size_t>(rows.size() - distance, 1));
}

// A GPU's used memory changes little from round to round, but differs from that of the other GPUs. So with N GPUs, rows
// that are N apart are much more alike than neighbouring rows.
std::size_t gpus_by_memory(Rows rows) {
  for (std::size_t gpus = 2; gpus <= kUsualMostGpus && 2 * gpus <= rows.size(); ++gpus) {
    if (4 * change_over(rows, gpus) < change_over(rows, 1)) return gpus;
  }
  return 1;
}

// With N cards that are not all of one model, the name and the total memory repeat every N rows.
std::size_t gpus_by_model(Rows rows) {
  for (std::size_t gpus = 1; gpus <= kUsualMostGpus && 2 * gpus <= rows.size(); ++gpus) {
    std::size_t changes = 0;
    for (std::size_t i = gpus; i < rows.size(); ++i) {
      if (rows[i].name != rows[i - gpus].name || rows[i].memory_total_mib != rows[i - gpus].memory_total_mib) ++changes;
    }
    const bool repeats = 20 * changes < rows.size();  // allows for one damaged row in twenty
    if (repeats) return gpus;
  }
  return 1;
}

}  // namespace

RowOrder find_row_order(Rows rows, Warnings& warnings) {
  if (rows.size() < 2)
    return {rows.empty() || rows[0].before != Divider::marker ? RoundsEnd::by_count : RoundsEnd::at_divider};
  if (const auto order = order_by_dividers(rows)) return *order;

  // The rows after a restart may be of other GPUs. Their order is found when the reader gets there.
  const auto restart = std::ranges::find(rows.subspan(1), Divider::header, &RowClue::before);
  const Rows run(rows.begin(), restart);
  if (!run[0].time) {
    const std::size_t gpus = std::max(gpus_by_model(run), gpus_by_memory(run));
    warnings.add(
        fmt::format("the log has neither an index nor a time column; took it to be of {}", count_of(gpus, "GPU")));
    return {RoundsEnd::by_count, gpus};
  }

  const auto order = order_by_pauses(run);
  if (!order) return {RoundsEnd::by_count, gpus_by_model(run)};
  if (std::ranges::any_of(run, [](const RowClue& row) { return row.time.value_or(0s) % 1s != 0s; })) return *order;
  // With times in whole seconds, one GPU sampled twice a second looks like two GPUs sampled once. Used memory decides:
  // with one GPU, neighbouring rows are more alike than rows that are a round apart.
  const bool neighbours_are_closer = order->gpus < run.size() && change_over(run, 1) < change_over(run, order->gpus);
  const RowOrder likely = neighbours_are_closer || order->gpus > kUsualMostGpus ? RowOrder() : *order;
  warnings.add(fmt::format("the log has no index column, and rows share their times; took it to be of {}",
                           count_of(likely.gpus, "GPU")));
  return likely;
}

}  // namespace gpuvane::importers
