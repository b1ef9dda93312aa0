#include "tui/sources/remote.h"

#include <algorithm>
#include <exception>
#include <iterator>
#include <mutex>
#include <utility>

#include "analysis/fleet/free_gpus.h"
#include "base/text.h"
#include "base/thread.h"

namespace gpuvane::tui {

struct Remote::Inbox {
  void serve() {
    Result<Fleet> fleet = catch_exceptions(read);
    const std::lock_guard lock(mutex);
    unread = std::move(fleet);
    if (wake) wake();
  }

  std::function<Result<Fleet>()> read;
  std::mutex mutex;
  std::function<void()> wake;
  std::optional<Result<Fleet>> unread;
};

Remote::Remote(RemoteOptions options, const Fleet& first, const Clock& clock)
    : clock_(clock),
      server_(std::move(options.server)),
      user_(std::move(options.user)),
      period_(options.period),
      start_(clock.steady()),
      next_read_(start_ + period_),
      inbox_(std::make_shared<Inbox>()),
      worker_(pool_, [inbox = inbox_] { inbox->serve(); }) {
  inbox_->read = std::move(options.read);
  inbox_->wake = std::move(options.wake);
  take(first, start_);
}

Remote::~Remote() {
  const std::lock_guard lock(inbox_->mutex);
  inbox_->wake = nullptr;
}

std::optional<Duration> Remote::catch_up(const View& view) {
  chosen_host_ = std::min(view.host, fleet_.hosts.size() - 1);
  shows_one_host_ = view.page == Page::gpu || view.page == Page::job;

  const SteadyTime now = clock_.steady();
  std::unique_lock lock(inbox_->mutex);
  const std::optional<Result<Fleet>> answer = std::exchange(inbox_->unread, std::nullopt);
  lock.unlock();
  if (answer && *answer) take(**answer, now);
  if (answer && !*answer) fleet_.footnote = answer->error().message;
  // What is shown is out of date once a reading fails or two are missed, and until the next one succeeds.
  constexpr Duration kUsualReplyTime = 3s;
  const bool is_late = now - last_fleet_at_ > 2 * period_ + kUsualReplyTime;
  const bool is_overdue = answer ? !*answer : overdue_ || is_late;
  overdue_ = is_overdue ? std::optional(now - last_fleet_at_) : std::nullopt;

  if (now >= next_read_) {
    worker_.request();
    next_read_ = now + period_;
  }
  return next_read_ - now;
}

void Remote::take(const Fleet& fleet, SteadyTime now) {
  const std::vector<const FleetHost*> readings = match_hosts(fleet);
  std::vector<DeviceSample> all_gpus;
  for (std::size_t position = 0; position < readings.size(); ++position) {
    // A host that is missing from this reading gets an empty frame, so that all charts stay on one time axis.
    Frame frame = readings[position] != nullptr ? readings[position]->frame : Frame{.time = fleet.time};
    frame.elapsed = now - start_;
    HostScene& host = fleet_.hosts[position];
    host.model.add(frame);
    host.error = readings[position] != nullptr ? readings[position]->error : "";
    host.ledger_view = readings[position] != nullptr ? readings[position]->ledger_view : LedgerView();
    host.uses.clear();
    for (const DeviceSample& gpu : frame.gpus) host.uses[gpu.index()] = use_of(*readings[position], gpu);
    std::ranges::move(frame.gpus, std::back_inserter(all_gpus));
  }
  const Model& oldest = fleet_.hosts.front().model;
  fleet_.mean_of_all.add(oldest.time(), oldest.now(), all_gpus);
  gather_findings();
  gather_queues();

  const FreeGpus free_gpus = find_free_gpus(fleet);
  fleet_.is_first_hand = fleet.is_first_hand;
  fleet_.free_gpus = free_gpus.count;
  fleet_.footnote = describe_free_count(fleet, free_gpus);
  for (const auto& [host, indices] : free_gpus.by_host) fleet_.footnote += fmt::format("  {}: {}", host, indices);
  last_fleet_at_ = now;
}

// Returns the reading for each host on the screen, or null if it has none. Hosts that are new are added first.
std::vector<const FleetHost*> Remote::match_hosts(const Fleet& fleet) {
  std::vector<const FleetHost*> readings(fleet_.hosts.size());
  for (const FleetHost& host : fleet.hosts) {
    // A name can come twice in a fleet, and then takes two positions.
    std::size_t at = 0;
    while (at < readings.size() && (readings[at] != nullptr || fleet_.hosts[at].name != host.name())) ++at;
    if (at == readings.size()) {
      fleet_.hosts.push_back({host.name(), Model(period_)});
      readings.emplace_back();
    }
    readings[at] = &host;
  }
  return readings;
}

void Remote::gather_findings() {
  findings_.clear();
  fleet_.past_findings.clear();
  for (const HostScene& host : fleet_.hosts) {
    const auto with_host = [&](Finding finding) {
      finding.message = fmt::format("{}: {}", host.name, finding.message);
      if (!finding.brief.empty()) finding.brief = fmt::format("on {}: {}", host.name, finding.brief);
      return finding;
    };
    // What held when a host last answered may hold no longer.
    if (!host.model.frame().gpus.empty())
      std::ranges::transform(host.model.findings().present(), std::back_inserter(findings_), with_host);
    std::ranges::transform(host.model.findings().past(), std::back_inserter(fleet_.past_findings), with_host);
  }
  std::ranges::stable_sort(findings_, {},
                           [](const Finding& finding) { return std::pair(finding.severity, finding.kind); });
  std::ranges::stable_sort(fleet_.past_findings, std::ranges::greater(),
                           [](const Finding& finding) { return finding.span.end.nominal_elapsed(); });
}

void Remote::gather_queues() {
  fleet_.queue.clear();
  for (const HostScene& host : fleet_.hosts) {
    for (QueuedJob entry : host.ledger_view.queue) {
      entry.holder.user += '@' + host.name.substr(host.name.rfind('@') + 1);
      fleet_.queue.push_back(std::move(entry));
    }
  }
}

Scene Remote::scene() const {
  const HostScene& host = fleet_.hosts[chosen_host_];
  // The page of a GPU or a job picks its findings by index or pid, which are unique only within a host.
  return {.model = host.model,
          .host = shows_one_host_ && fleet_.is_first_hand ? host.name : server_,
          .user = user_,
          .findings = shows_one_host_ ? host.model.findings().present() : std::span<const Finding>(findings_),
          .overdue = overdue_,
          .reservations = host.ledger_view.reservations,
          .queue = fleet_.queue,
          .fleet = &fleet_};
}

Result<std::string> Remote::carry_out(const Request& request) {
  if (!std::holds_alternative<Save>(request)) return "";
  if (fleet_.is_first_hand) return failure("only one machine's screen can be saved; run `gpuvane top` there");
  return failure("Prometheus keeps this history; see `gpuvane report --prometheus`");
}

}  // namespace gpuvane::tui
