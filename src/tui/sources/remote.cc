#include "tui/sources/remote.h"

#include <mutex>
#include <utility>

#include "analysis/fleet/free_gpus.h"
#include "base/text.h"

namespace gpuvane::tui {

struct Remote::Inbox {
  void serve() {
    Result<Fleet> fleet = read();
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
      period_(options.period),
      model_(period_),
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

std::optional<Duration> Remote::catch_up(const View& /*view*/) {
  const SteadyTime now = clock_.steady();
  std::unique_lock lock(inbox_->mutex);
  const std::optional<Result<Fleet>> answer = std::exchange(inbox_->unread, std::nullopt);
  lock.unlock();
  if (answer && *answer) take(**answer, now);
  if (answer && !*answer) notes_.footnote = answer->error().message;
  const bool is_overdue = answer ? !*answer : overdue_ || now - last_fleet_at_ > 2 * period_ + 3s;
  overdue_ = is_overdue ? std::optional(now - last_fleet_at_) : std::nullopt;

  if (now >= next_read_) {
    worker_.request();
    next_read_ = now + period_;
  }
  return next_read_ - now;
}

void Remote::take(const Fleet& fleet, SteadyTime now) {
  std::map<int, const FleetGpu*> by_number;
  for (const FleetGpu& gpu : fleet.gpus)
    by_number[numbers_.try_emplace(gpu.key(), numbers_.size()).first->second] = &gpu;

  Frame frame{.time = fleet.time, .elapsed = now - start_};
  for (const auto& [number, gpu] : by_number) {
    notes_.seats[number] = {fmt::format("{}:{}", gpu->host, gpu->sample.index()), describe_use(*gpu)};
    Device device = *gpu->sample.device;
    device.index = number;
    frame.gpus.emplace_back(gpu->sample).device = std::make_shared<const Device>(std::move(device));
  }
  model_.add(frame);
  notes_.footnote =
      fmt::format("Free: {} of {}", std::ranges::count_if(fleet.gpus, is_free), count_of(fleet.gpus.size(), "GPU"));
  for (const auto& [host, indices] : free_by_host(fleet)) notes_.footnote += fmt::format("  {}: {}", host, indices);
  last_fleet_at_ = now;
}

Scene Remote::scene() const {
  return {
      .model = model_, .host = server_, .findings = model_.findings().present(), .overdue = overdue_, .fleet = &notes_};
}

Result<std::string> Remote::carry_out(const Request& request) {
  if (std::holds_alternative<Save>(request))
    return failure("Prometheus keeps this history; see `gpuvane report --prometheus`");
  return "";
}

}  // namespace gpuvane::tui
