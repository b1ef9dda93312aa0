#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "analysis/findings/detector.h"
#include "analysis/hang/hung_ranks.h"
#include "analysis/hang/suspects.h"
#include "analysis/job/known_frames.h"
#include "base/duration_text.h"
#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

// A job hangs once it has stood still this many times as long as it ever did before, and at least for the least wait.
constexpr int kWaitPerLongestStall = 5;
constexpr Duration kLeastWait = 60s;
// This applies when work may be going on out of sight: in a log, on another machine, or over the network.
constexpr Duration kLeastBlindWait = 5min;
// A rank that computes in place while other cards are stuck gets this many waits. By default that is a little less than
// the ten minutes after which PyTorch's watchdog ends the job.
constexpr int kWaitsForLoop = 8;
constexpr std::uint64_t kFewestStallSamples = 3;

constexpr int kProgressWindowsPerWait = 4;
constexpr Duration kShortestProgressWindow = 200ms;
constexpr Duration kLongestProgressWindow = 10s;

// A card seems to work for a moment while its job is killed, so it must work for longer to show that the job went on.
constexpr Duration kLeastWorkAfterHang = 3s;

// A small model can work with as little power and traffic as a stuck card has. So a card that has shown no higher level
// counts as stuck only while some rank is seen in a collective.
bool has_rank_in_collective(const JobSample* job) {
  return job != nullptr && std::ranges::any_of(job->processes, [](const JobProcess& process) {
           return process.role == ProcessRole::rank && process.stack && is_in_collective(*process.stack);
         });
}

// Finds a job in which no card works and no process gets on. Such a stretch is called a stall, and a long one a hang.
class HangDetector final : public JobDetectorBase<HangDetector> {
 public:
  void add(const SamplePosition& now, const Frame& frame, std::vector<Finding>& complete) override;
  void report_present(std::vector<Finding>& present) const override;
  void finish(const Summary& summary, std::vector<Finding>& complete) override;

 private:
  struct WatchedCard {
    JobPresence presence;
    CardStateMeter meter;
    bool is_held = false;
  };

  bool read_cards(const Frame& frame);
  void watch_progress(const SamplePosition& now, const JobSample& job, std::span<const HungRank> ranks, Duration wait);
  void end_stall();
  void note_work(const SamplePosition& now, std::vector<Finding>& complete);
  Duration wait_for(const JobSample* job, std::span<const HungRank> ranks) const;
  bool is_server_at_rest(const JobSample& job) const;
  Finding describe_hang(const JobSample* job, std::span<const HungRank> ranks, Duration wait, bool is_looping) const;
  std::string describe_cards() const;
  Finding as_passed(std::string_view how);

  std::vector<WatchedCard> watched_;  // by GPU index
  std::vector<JobCard> cards_;        // valid only within add()
  bool has_seen_job_ = false;
  std::optional<ProgressWatch> progress_;  // since a card last worked
  std::optional<Span> stall_;
  std::optional<Span> stall_or_loop_;  // the same, but computing in place does not end it
  Duration longest_stall_{};
  std::optional<Finding> hang_;  // the latest, until the job is seen to go on
  bool is_hanging_ = false;
  std::optional<Span> work_after_hang_;
};

void HangDetector::add(const SamplePosition& now, const Frame& frame, std::vector<Finding>& complete) {
  const JobSample* const job = frame.job.get();
  has_seen_job_ |= job != nullptr;
  const bool is_any_working = read_cards(frame);
  if (is_any_working && hang_) note_work(now, complete);
  // Once the job has let go of its cards, any later work is that of another job.
  if (cards_.empty() && hang_ && !has_seen_job_) complete.push_back(*std::exchange(hang_, std::nullopt));
  // Idle cards are a sign only if the job's processes can be seen to stand still too.
  if (is_any_working || cards_.empty() || now.after_gap || (!has_seen_job_ && std::ranges::none_of(cards_, is_stuck))) {
    progress_.reset();
    stall_or_loop_.reset();
    return end_stall();
  }
  // A sample in which the job could not be read in time tells nothing either way.
  if (has_seen_job_ && job == nullptr) return;

  const std::vector<HungRank> ranks = job != nullptr ? find_hung_ranks(*job, cards_) : std::vector<HungRank>();
  const Duration wait = wait_for(job, ranks);
  if (job != nullptr) watch_progress(now, *job, ranks, wait);
  extend(stall_, now);
  extend(stall_or_loop_, now);
  const bool is_looping =
      stall_or_loop_->nominal_duration() >= kWaitsForLoop * wait && std::ranges::any_of(cards_, is_stuck);
  const Span& stall = is_looping ? *stall_or_loop_ : *stall_;
  if (stall.nominal_duration() < wait || stall.samples() < kFewestStallSamples) return;
  if (job != nullptr && is_server_at_rest(*job)) return;
  // While a job is being killed its ranks vanish one by one, so the suspects are those of the hang's first sample.
  if (!is_hanging_) hang_ = describe_hang(job, ranks, wait, is_looping);
  is_hanging_ = true;
  work_after_hang_.reset();
  hang_->span = stall;
  hang_->weight = to_seconds(stall.nominal_duration());
  hang_->message = fmt::format("The job hung: no progress for {}", describe_length(stall));
  hang_->brief = fmt::format("hung for {}", describe_length_so_far(stall));
  hang_->figures = {{"stuck_s", stall.duration() ? std::optional(hang_->weight) : std::nullopt}};
}

void HangDetector::watch_progress(const SamplePosition& now, const JobSample& job, std::span<const HungRank> ranks,
                                  Duration wait) {
  if (!progress_) progress_.emplace();
  const Duration window = std::clamp(wait / kProgressWindowsPerWait, kShortestProgressWindow, kLongestProgressWindow);
  const Progress progress = progress_->add(now.nominal_elapsed(), window, job, find_spinning_pids(ranks, cards_));
  if (progress != Progress::none) end_stall();
  if (progress == Progress::some) stall_or_loop_.reset();
}

// Fills `cards_` with those that the job holds, and returns whether any of them works.
bool HangDetector::read_cards(const Frame& frame) {
  cards_.clear();
  bool is_any_working = false;
  const bool may_lack_level = has_rank_in_collective(frame.job.get());
  for (const DeviceSample& gpu : frame.gpus) {
    if (gpu.index() >= std::ssize(watched_)) watched_.resize(gpu.index() + 1);
    WatchedCard& card = watched_[gpu.index()];
    // A card that has stopped answering stays whose it was. In a log without memory, any card may be the job's.
    auto used_mib = gpu.metrics.number(Field::memory_used_mib);
    if (used_mib || !gpu.processes.empty()) {
      card.is_held = card.presence.add(used_mib.value_or(0), gpu.processes, frame.job.get());
    } else if (!has_seen_job_ && gpu.metrics.number(Field::utilization_percent)) {
      card.is_held = true;
    }
    if (!card.is_held) {
      card.meter = {};  // the next job has a level of its own
      continue;
    }
    const CardState state =
        gpu.state == DeviceState::lost ? CardState::idle : card.meter.add(gpu.metrics, may_lack_level);
    cards_.push_back({&gpu, state});
    is_any_working |= state == CardState::working;
  }
  return is_any_working;
}

void HangDetector::end_stall() {
  if (stall_ && !is_hanging_) longest_stall_ = std::max(longest_stall_, stall_->nominal_duration());
  stall_.reset();
  is_hanging_ = false;
}

void HangDetector::note_work(const SamplePosition& now, std::vector<Finding>& complete) {
  extend(work_after_hang_, now);
  if (work_after_hang_->nominal_duration() < kLeastWorkAfterHang || work_after_hang_->samples() < kFewestStallSamples)
    return;
  longest_stall_ = std::max(longest_stall_, hang_->span.nominal_duration());
  complete.push_back(as_passed("went on"));
  work_after_hang_.reset();
}

Duration HangDetector::wait_for(const JobSample* job, std::span<const HungRank> ranks) const {
  if (job != nullptr && job->hang_after) return *job->hang_after;
  // Rank 0 is the one that saves and evaluates, so a machine without it may only be waiting for it.
  const auto is_later_rank = [](const HungRank& rank) { return rank.process->rank > 0; };
  const bool is_blind = ranks.empty() || std::ranges::all_of(ranks, is_later_rank);
  const bool uses_network =
      job != nullptr && progress_ && std::ranges::any_of(job->processes, [&](const JobProcess& process) {
        const Stack* const stack = does_the_work(process.role) ? progress_->stack_of(process.pid) : nullptr;
        return stack != nullptr && is_on_network(*stack);
      });
  return std::max(is_blind || uses_network ? kLeastBlindWait : kLeastWait, kWaitPerLongestStall * longest_stall_);
}

bool HangDetector::is_server_at_rest(const JobSample& job) const {
  if (job.hang_after || std::ranges::any_of(cards_, is_stuck)) return false;
  return std::ranges::any_of(job.processes, [&](const JobProcess& process) {
    return shows_server(job, process, progress_->stack_of(process.pid));
  });
}

Finding HangDetector::describe_hang(const JobSample* job, std::span<const HungRank> ranks, Duration wait,
                                    bool is_looping) const {
  Finding finding{.kind = FindingKind::hung,
                  .severity = Severity::critical,
                  .gpu = cards_.size() == 1 ? std::optional(cards_.front().sample->index()) : std::nullopt,
                  .evidence = describe_cards(),
                  .advice = "`gpuvane stacks` shows where each process of a running job is."};
  if (job == nullptr) {
    finding.evidence += " The job's processes were not watched, so a long pause on one rank would look the same.";
    return finding;
  }
  finding.evidence +=
      fmt::format(" No process {}moved data through files or reached a new line. That counts as a hang after {}{}.",
                  is_looping ? "" : "computed, ", format_duration(is_looping ? kWaitsForLoop * wait : wait),
                  job->hang_after ? "" : ", which --hang-after can change");
  if (!job->why_no_stacks.empty()) finding.evidence += fmt::format(" Stacks are missing: {}.", job->why_no_stacks);
  name_suspects(*job, ranks, *progress_, finding);
  return finding;
}

std::string HangDetector::describe_cards() const {
  const auto stuck = std::ranges::find_if(cards_, is_stuck);
  if (stuck == cards_.end())
    return cards_.size() == 1 ? "The job's card was idle." : "All of the job's cards were idle.";
  const Metrics& metrics = stuck->sample->metrics;
  const CardStateMeter& meter = watched_[stuck->sample->index()].meter;
  std::string text = fmt::format("GPU {} stayed at {}", stuck->sample->index(),
                                 with_unit(metrics.number(Field::utilization_percent), "%"));
  const auto add_reading = [&](std::string_view words, Field field, std::optional<double> level) {
    if (!metrics.number(field)) return;
    text += fmt::format("{} {}", words, with_unit(metrics.number(field), info(field).unit));
    if (level) text += fmt::format(" ({} at work)", with_unit(level, info(field).unit));
  };
  add_reading(", with power at", Field::power_w, meter.working_power_w());
  add_reading(metrics.number(Field::power_w) ? " and memory traffic at" : ", with memory traffic at",
              Field::memory_busy_percent, meter.working_memory_busy_percent());
  text += '.';
  const auto others = static_cast<std::size_t>(std::ranges::count_if(cards_, is_stuck) - 1);
  if (others > 0) text += fmt::format(" So did {}.", count_of(others, "more card"));
  for (const JobCard& card : cards_) {
    if (!is_stuck(card))
      text += fmt::format(" GPU {} was {}.", card.sample->index(),
                          card.sample->state == DeviceState::lost ? "lost" : "idle");
  }
  return text;
}

// The user may have been warned, so a hang that turned out to be none is still told of.
Finding HangDetector::as_passed(std::string_view how) {
  Finding finding = *std::exchange(hang_, std::nullopt);
  finding.severity = Severity::info;
  finding.message = fmt::format("The job stood still for {}, and then {}", describe_length(finding.span), how);
  finding.advice = "If such pauses are intended, set --hang-after to something longer.";
  return finding;
}

void HangDetector::report_present(std::vector<Finding>& present) const {
  if (is_hanging_) present.push_back(*hang_);
}

void HangDetector::finish(const Summary& summary, std::vector<Finding>& complete) {
  if (!hang_) return;
  // A job may exit with 0 when it is told to stop.
  const bool has_ended_well = summary.end.exit && summary.end.exit->status == 0 && !summary.end.job.was_ended_as_hung;
  complete.push_back(has_ended_well ? as_passed("ended normally") : *hang_);
  if (summary.end.job.was_ended_as_hung) complete.back().message += ", so --end-hung ended it";
}

}  // namespace

std::unique_ptr<JobDetector> make_hang_detector() { return std::make_unique<HangDetector>(); }

}  // namespace gpuvane
