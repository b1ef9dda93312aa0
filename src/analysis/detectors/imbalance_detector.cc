#include <algorithm>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include "analysis/findings/detector.h"
#include "analysis/hang/card_state.h"
#include "analysis/stats/median.h"
#include "analysis/thresholds.h"
#include "base/units.h"
#include "model/gpu_selection.h"

namespace gpuvane {
namespace {

constexpr std::uint64_t kFewestSamplesToCompare = 20;
constexpr Duration kShortestJob = 1s;
constexpr double kBusyPeerPercent = 50;
constexpr double kLaggingShare = 2.0 / 3;
constexpr double kIdlePercent = 5;

constexpr std::size_t kMostStays = 16;                // of one card; the longest are kept
constexpr std::uint64_t kLongestUnlistedSamples = 2;  // a process can be missing from a list or two
constexpr std::uint64_t kLongSilenceSamples = 10;

// The unbroken time for which one job was on a card.
struct Stay {
  Span span;
  Usage usage;
  double total_mib = 0;
  CardStateMeter meter;
  CardState state = CardState::working;
  std::uint64_t silent_samples = 0;  // the latest ones at 0%

  double percent() const { return *usage.utilization_percent.mean(); }
  bool has_stopped() const {
    return silent_samples >= kLongSilenceSamples && usage.utilization_percent.peak() >= kWorkingPercent;
  }
  bool is_long_enough() const {
    return usage.utilization_percent.count() >= kFewestSamplesToCompare && span.nominal_duration() >= kShortestJob;
  }
};

// A log with utilization alone shows a hang only as one card that stops while the others stay at exactly 100%.
bool may_spin_unseen(const Metrics& metrics) {
  return metrics.number(Field::utilization_percent) == 100 && !metrics.number(Field::power_w) &&
         metrics.number(Field::memory_busy_percent).value_or(0) == 0;
}

// A card on which others also worked is left out, because their work would be taken for the command's.
bool can_be_compared(const GpuSummary& gpu) {
  const bool is_shared =
      gpu.command_use == CommandUse::used && gpu.by_others.utilization_percent.mean() >= kWorkingPercent;
  return gpu.command_use != CommandUse::unused && !is_shared;
}

// The share of the time in which either ran that both did.
double overlap_of(const Span& one, const Span& other) {
  const auto [first_start, last_start] = std::minmax(one.start.sample, other.start.sample);
  const auto [first_end, last_end] = std::minmax(one.end.sample, other.end.sample);
  if (first_end <= last_start) return 0;
  return static_cast<double>(first_end - last_start) / static_cast<double>(last_end - first_start);
}

// The workers of one job are one process, or one user's copies of one command.
bool are_workers_of_one_job(const ProcessUse& one, const ProcessUse& other) {
  return one.pid == other.pid || (one.identity && other.identity && one.identity->user == other.identity->user &&
                                  one.identity->command == other.identity->command);
}

// Without processes, one job is suggested by like amounts of memory that came and went together.
bool look_like_one_job(const Stay& one, const Stay& other) {
  if (overlap_of(one.span, other.span) < 0.9) return false;
  const auto one_mib = one.usage.memory_mib.mean();
  const auto other_mib = other.usage.memory_mib.mean();
  // Without memory either, both cards must have worked, since an idle one may simply be free.
  if (!one_mib || !other_mib) return std::min(one.percent(), other.percent()) >= kWorkingPercent;
  // Any two jobs that take their whole cards hold like amounts, so those must have been seen to start together.
  const bool fills_card = one.total_mib > 0 && *one_mib >= kNearlyFull * one.total_mib;
  if (fills_card && std::min(one.span.start.sample, other.span.start.sample) == 0) return false;
  return std::min(*one_mib, *other_mib) >= 0.75 * std::max(*one_mib, *other_mib);
}

struct CardStay {
  const GpuSummary* gpu;
  const Stay* stay;
};

enum class SameJob { no, likely, certain };

SameJob ran_same_job(const CardStay& first, const CardStay& second) {
  if (overlap_of(first.stay->span, second.stay->span) < 0.8) return SameJob::no;
  const GpuSummary& one = *first.gpu;
  const GpuSummary& other = *second.gpu;
  if (one.command_use == CommandUse::used || other.command_use == CommandUse::used) {
    return one.command_use == other.command_use ? SameJob::certain : SameJob::no;
  }
  if (!one.processes.empty() && !other.processes.empty() &&
      (one.processes[0].identity || other.processes[0].identity)) {
    return are_workers_of_one_job(one.processes[0], other.processes[0]) ? SameJob::certain : SameJob::no;
  }
  return look_like_one_job(*first.stay, *second.stay) ? SameJob::likely : SameJob::no;
}

std::optional<Finding> compare_with_peers(const CardStay& card, const std::vector<CardStay>& all) {
  const double percent = card.stay->percent();
  std::vector<int> ahead;
  std::vector<double> their_percents;
  bool is_certain = true;
  for (const CardStay& peer : all) {
    if (peer.stay->percent() < kBusyPeerPercent || percent > kLaggingShare * peer.stay->percent()) continue;
    const SameJob same_job = ran_same_job(card, peer);
    if (same_job == SameJob::no) continue;
    is_certain &= same_job == SameJob::certain;
    ahead.push_back(peer.gpu->device.index);
    their_percents.push_back(peer.stay->percent());
  }
  if (ahead.empty()) return std::nullopt;

  const double their_percent = median(std::move(their_percents));
  const int index = card.gpu->device.index;
  const Span& span = card.stay->span;
  const bool is_idle = percent < kIdlePercent;
  return Finding{
      .kind = FindingKind::imbalance,
      .severity = Severity::warning,
      .gpu = index,
      .span = span,
      .message =
          fmt::format("GPU {} {}: {}% utilization against {}% on GPU{} {}", index,
                      is_idle ? "sat idle while its job ran" : "lagged behind its job", format_number(percent, 0),
                      format_number(their_percent, 0), ahead.size() == 1 ? "" : "s", format_indices(ahead)),
      .evidence =
          fmt::format("These are averages over {}. {}", describe_length(span),
                      is_certain ? "One command ran on these cards."
                                 : "The cards were in like use at the same time, so they probably ran one job."),
      .advice = is_idle ? "Check that every rank picks its own device and gets work, or give the job fewer GPUs."
                        : "Check that data and layers are split evenly, and that this rank's loader keeps up: the "
                          "others may only be spinning while they wait for it.",
      .figures = {{"mean_utilization_percent", percent}, {"peer_utilization_percent", their_percent}},
      .weight = to_seconds(span.nominal_duration())};
}

// Finds whether a GPU did much less than the others of its job. It compares one job's stay on each card, not the cards'
// whole histories, and leaves out the time in which the job hung.
class ImbalanceDetector final : public JobDetectorBase<ImbalanceDetector> {
 public:
  void add(const SamplePosition& now, const Frame& frame, std::vector<Finding>& complete) override;
  void finish(const Summary& summary, std::vector<Finding>& complete) override;

 private:
  struct Card {
    bool saw_command = false;  // from then on, only the command's stays count
    std::optional<Stay> present;
    std::vector<Stay> past;

    void follow(const SamplePosition& now, const DeviceSample& sample);
    void end_stay();
  };

  Stay* stay_at(const SamplePosition& now, const DeviceSample& sample);

  std::vector<Card> cards_;  // by index
};

void ImbalanceDetector::Card::follow(const SamplePosition& now, const DeviceSample& sample) {
  const bool has_command = std::ranges::any_of(sample.processes, is_of_command, &Process::identity);
  if (has_command && !saw_command) *this = {.saw_command = true};
  const Metrics& metrics = sample.metrics;
  if (saw_command ? !has_command : metrics.number(Field::memory_used_mib).value_or(kEmptyCardMib) < kEmptyCardMib) {
    if (present && (!saw_command || now.sample - present->span.end.sample > kLongestUnlistedSamples)) end_stay();
    return;
  }
  if (!present) present = {.span = {now, now}, .total_mib = capacity_mib(metrics).value_or(0)};
  present->span.end = now;
  present->state = present->meter.add(metrics, /*may_lack_level=*/true);
  present->silent_samples = metrics.number(Field::utilization_percent) == 0 ? present->silent_samples + 1 : 0;
}

void ImbalanceDetector::Card::end_stay() {
  if (present && present->is_long_enough()) past.push_back(*present);
  present.reset();
  if (past.size() > kMostStays)
    past.erase(std::ranges::min_element(past, {}, [](const Stay& stay) { return stay.span.samples(); }));
}

// Null if the card has no job in this sample.
Stay* ImbalanceDetector::stay_at(const SamplePosition& now, const DeviceSample& sample) {
  std::optional<Stay>& stay = cards_[sample.index()].present;
  return stay && stay->span.end.sample == now.sample ? &*stay : nullptr;
}

void ImbalanceDetector::add(const SamplePosition& now, const Frame& frame, std::vector<Finding>& /*complete*/) {
  bool one_waits = false;
  bool one_has_stopped = false;
  for (const DeviceSample& sample : frame.gpus) {
    if (sample.index() >= std::ssize(cards_)) cards_.resize(sample.index() + 1);
    cards_[sample.index()].follow(now, sample);
    if (const Stay* const stay = stay_at(now, sample)) {
      one_waits |= stay->silent_samples > 0;
      one_has_stopped |= stay->has_stopped();
    }
  }
  const auto spins = [&](const DeviceSample& sample) {
    const Stay* const stay = stay_at(now, sample);
    return stay != nullptr && (stay->state == CardState::stuck || (one_has_stopped && may_spin_unseen(sample.metrics)));
  };
  const bool hangs = one_waits && std::ranges::any_of(frame.gpus, spins);
  for (const DeviceSample& sample : frame.gpus) {
    Stay* const stay = stay_at(now, sample);
    if (stay == nullptr || (hangs && (stay->silent_samples > 0 || spins(sample)))) continue;
    stay->usage.utilization_percent.add(sample.metrics.number(Field::utilization_percent));
    stay->usage.memory_mib.add(sample.metrics.number(Field::memory_used_mib));
  }
}

void ImbalanceDetector::finish(const Summary& summary, std::vector<Finding>& complete) {
  std::vector<CardStay> stays;
  for (const GpuSummary& gpu : summary.gpus) {
    if (!can_be_compared(gpu)) continue;
    Card& card = cards_.at(gpu.device.index);
    card.end_stay();
    for (const Stay& stay : card.past) stays.push_back({&gpu, &stay});
  }
  for (const CardStay& stay : stays) {
    if (auto finding = compare_with_peers(stay, stays)) complete.push_back(std::move(*finding));
  }
}

}  // namespace

std::unique_ptr<JobDetector> make_imbalance_detector() { return std::make_unique<ImbalanceDetector>(); }

}  // namespace gpuvane
