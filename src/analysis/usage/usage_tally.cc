#include "analysis/usage/usage_tally.h"

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>
#include <utility>

#include "analysis/sample_position.h"
#include "analysis/usage/coverage.h"
#include "analysis/usage/idle_watch.h"
#include "analysis/usage/slices.h"

namespace gpuvane {
namespace {

// A sample tells about the present for as long as the next one is not overdue, and at least for this long.
constexpr Duration kShortestPresent = 1min;

// If the date and the steady clock disagree by more than this about a step, the date was set or the machine slept.
constexpr Duration kLargestClockDrift = 1s;

struct EnergySample {
  std::optional<double> counter_j;
  std::optional<double> power_w;
};

// A summary picks one method for a whole run. Over weeks each step must pick its own, as a counter starts again from
// zero when the driver is reloaded.
std::optional<double> joules_between(EnergySample before, EnergySample after, Duration step) {
  if (before.counter_j && after.counter_j >= before.counter_j) return *after.counter_j - *before.counter_j;
  if (before.power_w && after.power_w) return (*before.power_w + *after.power_w) / 2 * to_seconds(step);
  return std::nullopt;
}

// One card's sample, and the stretch of time for which it stands.
struct CardStep {
  const DeviceSample& sample;
  const std::vector<Holding>& holdings;
  TimeWindow stretch;  // it has no length if the sample is the first, or comes after a gap
  std::optional<double> joules;
};

class CardTally {
 public:
  explicit CardTally(std::string host) : usage_{.host = std::move(host)} {}

  void describe(const Device& device) {
    usage_.index = device.index;
    usage_.uuid = device.uuid;
    if (!device.name.empty()) usage_.name = device.name;
  }

  void add(const CardStep& step, TimeWindow window) {
    const auto [from, to] = step.stretch;
    coverage_.add(std::max(from, window.from), std::min(to, window.to),
                  [&](WallTime start, WallTime end) { count(step, start, end); });
    if (to > window.to) return;
    if (to >= window.from) note_peaks(step);
    if (last_time_ >= to) return;
    idle_.add(to, from <= last_time_, step.sample, step.holdings);
    last_time_ = to;
    present_until_ = to + std::max(5 * (to - from), kShortestPresent);
  }

  CardUsage finish(TimeWindow window, WallTime now) {
    if (now <= present_until_) usage_.idle_now = idle_.idle_holders();
    if (usage_.totals.gpu_hours == 0 && usage_.observed_hours > 0) usage_.totals.idle_gpu_hours = 0;
    std::ranges::sort(usage_.users, {}, &UserUsage::user);
    usage_.slices = slices_.within(window);
    return std::move(usage_);
  }

  // For a sample that says nothing of the card, after which the one before it is no longer the present.
  void lose_sight(WallTime time) {
    if (last_time_ < time) present_until_.reset();
  }

 private:
  void count(const CardStep& step, WallTime from, WallTime to) {
    const double hours = to_hours(to - from);
    const auto joules_for = [&](double share) {
      const double part = hours / to_hours(step.stretch.to - step.stretch.from);
      return step.joules ? std::optional(*step.joules * part * share) : std::nullopt;
    };
    usage_.observed_hours += hours;
    usage_.totals.add({.energy_j = joules_for(1)});
    for (const Holding& holding : step.holdings) {
      UsageTotals held = hours_of(holding, hours);
      usage_.totals.add(held);
      held.energy_j = joules_for(holding.share);
      totals_of(usage_.users, holding.user).add(held);
    }
    slices_.add(from, to, step.holdings);
  }

  void note_peaks(const CardStep& step) {
    usage_.totals.add({.peak_memory_mib = step.sample.metrics.number(Field::memory_used_mib)});
    for (const Holding& holding : step.holdings)
      totals_of(usage_.users, holding.user).add({.peak_memory_mib = holding.memory_mib});
  }

  CardUsage usage_;
  Coverage coverage_;
  UsageSlices slices_;
  IdleWatch idle_;
  std::optional<WallTime> last_time_;
  std::optional<WallTime> present_until_;
};

// What all the files add to.
struct UsageSums {
  // A card is known by its UUID, since indices can change at a reboot.
  CardTally& card(const std::string& host, const Device& device) {
    return cards.try_emplace({host, device.uuid, device.uuid.empty() ? device.index : 0}, host).first->second;
  }

  TimeWindow window;
  std::optional<Duration> exact_step;
  std::map<std::tuple<std::string, std::string, int>, CardTally> cards;
  std::optional<TimeWindow> sampled;  // from the first sample to the last, in the window or not
  bool has_undated_sample = false;
  HoldingFinder finder;
};

// Takes one host's frames from one file.
class FileTally final : public HostSink {
 public:
  FileTally(UsageSums& sums, std::string name) : sums_(sums), name_(std::move(name)) {}

  void add(const Frame& frame) override {
    sums_.has_undated_sample |= !frame.time;
    if (!frame.time) return;
    const TimeWindow stretch = stretch_of(frame);
    const TimeWindow sampled = sums_.sampled.value_or(TimeWindow{stretch.to, stretch.to});
    sums_.sampled = {std::min(sampled.from, stretch.to), std::max(sampled.to, stretch.to)};
    if (stretch.from > sums_.window.to) return;
    for (const DeviceSample& sample : frame.gpus) {
      Card& card = card_of(frame, sample);
      const EnergySample energy{sample.metrics.number(Field::energy_j), sample.metrics.number(Field::power_w)};
      const std::optional<double> joules =
          joules_between(std::exchange(card.energy, energy), energy, stretch.to - stretch.from);
      const bool was_in_last_frame = std::exchange(card.next_sample, timeline_.samples()) == timeline_.now().sample;
      if (!is_observed(sample)) {
        card.tally->lose_sight(stretch.to);
        continue;
      }
      const TimeWindow own{was_in_last_frame ? stretch.from : stretch.to, stretch.to};
      card.tally->add({sample, sums_.finder.find(sample), own, joules}, sums_.window);
    }
  }

  void finish(const RunStart& /*start*/, const RunEnd& /*end*/) override { cards_ = {}; }

 private:
  struct Card {
    std::shared_ptr<const Device> device;
    CardTally* tally = nullptr;
    EnergySample energy;
    std::uint64_t next_sample = 0;
  };

  TimeWindow stretch_of(const Frame& frame) {
    const SamplePosition before = timeline_.now();
    const SamplePosition& now = timeline_.advance(frame);
    const WallTime time = *frame.time;
    if (!before.time) return {time, time};
    const Duration step = Span{before, now}.duration().value_or(time - *before.time);
    if (sums_.exact_step ? step > *sums_.exact_step * 3 / 2 : now.after_gap) return {time, time};
    const bool clocks_agree = std::chrono::abs(time - *before.time - step) <= kLargestClockDrift;
    return {std::min(clocks_agree ? *before.time : time - step, time), time};
  }

  Card& card_of(const Frame& frame, const DeviceSample& sample) {
    if (sample.index() >= std::ssize(cards_)) cards_.resize(sample.index() + 1);
    Card& card = cards_[sample.index()];
    if (card.device == sample.device) return card;
    // A card that does not answer may have lost its UUID, but is still the same.
    if (!card.device || (!sample.device->uuid.empty() && sample.device->uuid != card.device->uuid)) {
      card.tally = &sums_.card(frame.host.name.empty() ? name_ : frame.host.name, *sample.device);
      card.tally->describe(*sample.device);
      card.energy = {};
    }
    card.device = sample.device;
    return card;
  }

  UsageSums& sums_;
  std::string name_;
  Timeline timeline_;
  std::vector<Card> cards_;  // by index, with holes
};

}  // namespace

Result<UsageReport> tally_usage(const RunSource& source, const UsageQuestion& question) {
  UsageSums sums{.window = {question.from.value_or(WallTime::min()), question.to.value_or(WallTime::max())},
                 .exact_step = question.step};
  std::deque<FileTally> files;
  const SinkForHost sink_for = [&](const std::string& name) -> Result<HostSink*> {
    return &files.emplace_back(sums, name);
  };
  if (const auto read = source.read(sink_for, {}); !read) return propagate(read);
  if (sums.has_undated_sample) return bad_input("{} has samples without a date, which usage needs", source.name);
  if (!sums.sampled) return bad_input("{} has no sample", source.name);

  UsageReport report{.window = {question.from.value_or(sums.sampled->from), question.to.value_or(sums.sampled->to)}};
  if (sums.sampled->to < report.window.from || sums.sampled->from > report.window.to) {
    return bad_input("no sample lies between --from and --to; those of {} are from {} to {}", source.name,
                     format_local(sums.sampled->from), format_local(sums.sampled->to));
  }
  for (auto& [key, card] : sums.cards) report.cards.push_back(card.finish(report.window, question.now));
  std::ranges::stable_sort(report.cards, {}, [](const CardUsage& card) { return std::tie(card.host, card.index); });
  return report;
}

}  // namespace gpuvane
