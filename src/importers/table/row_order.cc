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
constexpr Duration kSlowestStep = 250ms;  // between two rows of one round
constexpr Duration kQuickStep = 20ms;

Duration step_before(Rows rows, std::size_t i) {
  return abs(rows[i].time.value_or(0s) - rows[i - 1].time.value_or(0s));
}

Duration median(std::vector<Duration> steps) {
  if (steps.empty()) return 0s;
  std::ranges::nth_element(steps, steps.begin() + steps.size() / 2);
  return steps[steps.size() / 2];
}

// The rounds that one way of cutting gives.
struct Cut {
  std::size_t rounds = 0;
  std::size_t usual_size = 0;
  double regularity = 0;  // the share of the rounds that have that size
  Duration step_within{};
  Duration step_between{};
};

template <typename Predicate>
Cut cut_where(Rows rows, Predicate starts_round) {
  std::vector<std::size_t> sizes{1};
  std::vector<Duration> within;
  std::vector<Duration> between;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    if (starts_round(i)) sizes.push_back(0);
    (++sizes.back() == 1 ? between : within).push_back(step_before(rows, i));
  }
  Cut cut{.rounds = sizes.size(), .step_within = median(within), .step_between = median(between)};
  // The last round may be cut short, and so may the first.
  if (sizes.size() > 1 && sizes.back() < sizes[sizes.size() - 2]) sizes.pop_back();
  if (sizes.size() > 2 && sizes[0] < sizes[1]) sizes.erase(sizes.begin());
  std::map<std::size_t, std::size_t> counts;
  for (const std::size_t size : sizes) ++counts[size];
  const auto usual =
      std::ranges::max_element(counts, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); });
  cut.usual_size = usual->first;
  cut.regularity = static_cast<double>(usual->second) / static_cast<double>(sizes.size());
  return cut;
}

// A loop writes a time marker or a header before each round, where a restart writes one before many.
std::optional<RowOrder> order_by_dividers(Rows rows) {
  const Cut cut = cut_where(rows, [&](std::size_t i) { return rows[i].before != Divider::none; });
  const bool marked = std::ranges::any_of(rows, [](const RowClue& row) { return row.before == Divider::marker; });
  const bool few = cut.usual_size <= kUsualMostGpus;
  const bool each_round =
      marked ? cut.rounds > 1 || few : cut.rounds > 1 && cut.regularity > 0.6 && (few || rows[0].time);
  if (!each_round || cut.step_within > kSlowestStep) return std::nullopt;
  if (!marked && rows[0].time && cut.step_within > kQuickStep && cut.rounds < 4) return std::nullopt;
  return RowOrder{RoundsEnd::at_divider, cut.usual_size};
}

// Rows come in bursts of one size, with much longer pauses between them.
std::optional<RowOrder> order_by_pauses(Rows rows) {
  constexpr std::array<Duration, 10> kSteps{2s, 1s, 500ms, 200ms, 100ms, 50ms, 20ms, 5ms, 2ms, 0ms};
  std::optional<RowOrder> best;
  double best_regularity = 0.6;
  for (const Duration longest : kSteps) {
    const Cut cut = cut_where(rows, [&](std::size_t i) { return step_before(rows, i) > longest; });
    const bool lone_burst = cut.rounds == 1 && cut.usual_size <= kUsualMostGpus && longest <= 50ms;
    const int contrast = cut.rounds > 3 ? 3 : 10;  // a few rounds may be regular by chance
    const bool bursts =
        cut.rounds > 1 && cut.step_within <= kSlowestStep && cut.step_between > contrast * cut.step_within;
    if ((lone_burst || bursts) && cut.usual_size > 1 && cut.regularity > best_regularity) {
      best = RowOrder{RoundsEnd::at_pause, cut.usual_size, longest};
      best_regularity = cut.regularity;
    }
  }
  return best;
}

// How much memory differs on average between rows so far apart.
double change_over(Rows rows, std::size_t distance) {
  double sum = 0;
  for (std::size_t i = distance; i < rows.size(); ++i)
    sum += std::abs(rows[i].memory_used_mib - rows[i - distance].memory_used_mib);
  return sum / static_cast<double>(std::max<std::size_t>(rows.size() - distance, 1));
}

// A GPU's memory is closer to its own in the last round than to its neighbour's in this one.
std::size_t gpus_by_memory(Rows rows) {
  for (std::size_t gpus = 2; gpus <= kUsualMostGpus && 2 * gpus <= rows.size(); ++gpus) {
    if (4 * change_over(rows, gpus) < change_over(rows, 1)) return gpus;
  }
  return 1;
}

// Cards of different models show their number by taking turns.
std::size_t gpus_by_model(Rows rows) {
  for (std::size_t gpus = 1; gpus <= kUsualMostGpus && 2 * gpus <= rows.size(); ++gpus) {
    std::size_t changes = 0;
    for (std::size_t i = gpus; i < rows.size(); ++i) {
      if (rows[i].name != rows[i - gpus].name || rows[i].memory_total_mib != rows[i - gpus].memory_total_mib) ++changes;
    }
    if (20 * changes < rows.size()) return gpus;
  }
  return 1;
}

}  // namespace

RowOrder find_row_order(Rows rows, Warnings& warnings) {
  if (rows.size() < 2)
    return {rows.empty() || rows[0].before != Divider::marker ? RoundsEnd::by_count : RoundsEnd::at_divider};
  if (const auto order = order_by_dividers(rows)) return *order;

  // What follows a restart may have other GPUs, and is judged when it comes.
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
  // In whole seconds, one GPU sampled twice a second has the times of two sampled once.
  const bool neighbours_are_closer = order->gpus < run.size() && change_over(run, 1) < change_over(run, order->gpus);
  const RowOrder likely = neighbours_are_closer || order->gpus > kUsualMostGpus ? RowOrder() : *order;
  warnings.add(fmt::format("the log has no index column, and rows share their times; took it to be of {}",
                           count_of(likely.gpus, "GPU")));
  return likely;
}

}  // namespace gpuvane::importers
