#include "tui/sources/live.h"

#include <algorithm>

#include "analysis/summarizer.h"
#include "base/text.h"
#include "tui/jobs.h"

namespace gpuvane::tui {
namespace {

// Limits on the history that the user can save. Busy GPUs compress less, and reach the limit on size before that on
// time.
constexpr Duration kSavedHistory = 2h;
constexpr std::size_t kSavedBytesPerGpu = std::size_t{128} << 10;
constexpr std::size_t kLeastSavedBytes = std::size_t{512} << 10;

// However short the interval, the screen is drawn no more often than this.
constexpr Duration kShortestRedraw = 45ms;

// So many frames are kept while the screen is busy writing to a slow connection. Any more are dropped.
constexpr std::size_t kWaitingFrames = 8;

// A frame this late makes the screen say STALE. A round of sampling may take kLongestCall, and so may the one before
// it.
constexpr Duration kOverdueAfter = 3s;

// The reservations, and all the fields for a GPU's page, are read no more often than this.
constexpr Duration kShortestSideRead = 450ms;
constexpr Duration kLedgerPollPeriod = 2900ms;  // the period for reservations while there are none

}  // namespace

Live::Live(Engine& engine, LiveOptions options)
    : engine_(engine),
      options_(std::move(options)),
      model_(options_.period),
      saved_history_(std::max(kLeastSavedBytes, kSavedBytesPerGpu * options_.gpus.size()), kSavedHistory),
      probe_(engine.platform().root),
      reservation_poller_(options_.read_ledger_view),
      watch_(start_main_watch()) {}

std::unique_ptr<Watch> Live::start_main_watch() {
  const auto on_frame = [this, next_ledger_view = Duration(), next_redraw = Duration()](const Frame& frame) mutable {
    if (*frame.elapsed >= next_ledger_view) {
      const bool are_any = reservation_poller_.refresh(frame, engine_.clock());
      next_ledger_view = *frame.elapsed + (are_any ? kShortestSideRead : kLedgerPollPeriod);
    }
    if (*frame.elapsed >= next_redraw) {
      next_redraw = *frame.elapsed + kShortestRedraw;
      options_.wake();
    }
    return true;
  };
  return std::make_unique<Watch>(engine_,
                                 WatchOptions{.gpus = options_.gpus,
                                              .query = {.fields = kLiveFields, .processes = true},
                                              .host_load = true,
                                              .host_load_period = kCpuWindow,
                                              .period = options_.period,
                                              .keep = Duration::max() / 2,
                                              .most_frames = kWaitingFrames + 2 * kShortestRedraw / options_.period,
                                              .on_frame = on_frame});
}

std::optional<Duration> Live::catch_up(const View& view) {
  const SteadyTime now = engine_.clock().steady();
  const auto frames = watch_->history().since(cursor_);
  for (const auto& frame : frames) {
    model_.add(*frame);
    saved_history_.add(*frame);
  }
  if (!frames.empty()) {
    last_frame_at_ = now;
    probe_.update(model_, now);
    ledger_view_ = reservation_poller_.latest();
  }
  aim_close_up(view.page == Page::gpu ? view.gpu : std::nullopt);
  aim_tree_probe(view);

  if (model_.frames() == 0) return std::nullopt;
  const Duration left = last_frame_at_ + std::max(options_.period, watch_->slowed_period()) + kOverdueAfter - now;
  overdue_ = left > 0s ? std::nullopt : std::optional(now - last_frame_at_);
  return overdue_ ? 1s : left;
}

void Live::aim_close_up(std::optional<int> gpu) {
  if (close_up_ && close_up_->gpu != gpu) close_up_.reset();
  if (gpu && !close_up_) {
    WatchOptions watch{.gpus = {*gpu},
                       .query = {.fields = FieldSet::all_of_gpu(), .processes = true},
                       .period = std::max(options_.period, kShortestSideRead)};
    watch.on_frame = [wake = options_.wake](const Frame& /*frame*/) {
      wake();
      return true;
    };
    close_up_ = {*gpu, std::make_unique<Watch>(engine_, std::move(watch))};
  }
  if (close_up_) close_up_->frame = close_up_->watch->history().latest();
}

// The tree of several ranks starts at their launcher.
std::optional<TreeProbe::Aim> Live::tree_aim(const View& view) const {
  if (view.page != Page::job) return std::nullopt;
  const Scene now = scene();
  const std::vector<Job> jobs = all_jobs(now, !view.shows_ranks);
  const auto row = row_of(jobs, view);
  if (!row) return std::nullopt;
  const std::vector<int>& pids = jobs[*row].pids;
  const Vitals* const vitals = now.vitals_of(pids.front());
  if (vitals == nullptr) return std::nullopt;
  return TreeProbe::Aim{pids.size() > 1 ? vitals->family : pids.front(), pids};
}

void Live::aim_tree_probe(const View& view) {
  const auto aim = tree_aim(view);
  if (tree_probe_ && tree_probe_->aim() != aim) tree_probe_.reset();
  if (aim && !tree_probe_) tree_probe_.emplace(engine_.platform().root, *aim, options_.open_memory, options_.wake);
  tree_ = tree_probe_ ? tree_probe_->track() : TreeTrack();
}

Scene Live::scene() const {
  const bool has_close_up = close_up_ && close_up_->frame && !close_up_->frame->gpus.empty();
  return {.model = model_,
          .host = options_.host,
          .user = options_.user,
          .findings = model_.findings().present(),
          .vitals = probe_.vitals(),
          .close_up = has_close_up ? &close_up_->frame->gpus.front() : nullptr,
          .tree = tree_ ? &*tree_ : nullptr,
          .why_no_tree = tree_ ? std::string_view() : tree_.error().message,
          .slowed_period = watch_->slowed_period(),
          .overdue = overdue_,
          .may_signal = options_.may_signal,
          .reservations = ledger_view_->reservations,
          .queue = ledger_view_->queue};
}

Result<std::string> Live::carry_out(const Request& request) {
  if (const auto* order = std::get_if<SignalOrder>(&request)) return send(*order);
  if (!std::holds_alternative<Save>(request)) return "";
  if (model_.frames() == 0) return failure("there is no sample to save yet");
  return options_.save(saved_history_);
}

Result<std::string> Live::send(const SignalOrder& order) const {
  std::size_t sent = 0;
  std::optional<Error> refusal;
  for (const Target& target : order.targets) {
    const auto result = probe_.send(target, order.signal().number);
    if (result) ++sent;
    if (!result && !refusal) refusal = result.error();
  }
  if (refusal && sent == 0) return failure("nothing was sent: {}", refusal->message);
  if (refusal)
    return failure("{} reached {} of {}: {}", order.signal().name, sent, order.targets.size(), refusal->message);
  return fmt::format("sent {} to {}", order.signal().name,
                     sent == 1 ? fmt::format("pid {}", order.targets[0].pid) : count_of(sent, "process", "es"));
}

}  // namespace gpuvane::tui
