#include "ssh/host_watch.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/thread.h"
#include "ssh/connection.h"
#include "ssh/status_script.h"

namespace gpuvane::ssh {
namespace {

constexpr std::string_view kConnecting = "connecting";
constexpr Duration kFirstAnswersWait = 1s;
constexpr Duration kSilenceCheckPeriod = 500ms;
constexpr std::size_t kMostUnreadXids = 256;

// The pauses between attempts stay under what firewalls usually allow: 6 connections in 30 s for ufw, and 5 failed
// logins in 10 minutes for fail2ban.
constexpr Duration kFirstPause = 2s;
constexpr Duration kLongestPause = 10s;
constexpr Duration kPauseAfterDenial = 3min;

// A connection whose reply is this late is replaced. Once logged in, each may leave a process stuck in the driver, so
// the next one gets twice as long.
constexpr Duration kFirstPatience = 5s;
constexpr Duration kLongestPatience = 5min;

}  // namespace

// The connections to one host, one after another.
class HostWatch::Link {
 public:
  // A reply is late after `gap` without one.
  Link(std::string host, std::string_view script, Duration gap) : host_(std::move(host)), script_(script), gap_(gap) {}

  Connection* connection() const { return connection_.get(); }

  // Returns the next reply, or a new reason why there is none.
  std::optional<Result<std::string>> next_event(SteadyTime now) {
    if (!connection_) return now >= next_attempt_ ? connect(now) : std::nullopt;
    if (auto reply = connection_->take_reply()) {
      last_heard_ = now;
      is_late_ = false;
      pause_ = kFirstPause;
      patience_ = kFirstPatience;
      return std::move(*reply);
    }
    if (const std::string error = connection_->error(); !error.empty()) {
      retry_later(now);
      return failure("{}", error);
    }
    if (now - last_heard_ > gap_ && !std::exchange(is_late_, true))
      return failure("{}", connection_->describe_silence(gap_));
    if (now - last_heard_ > gap_ + patience_) {
      if (connection_->transcript().has_started()) patience_ = std::min(2 * patience_, kLongestPatience);
      retry_later(now);
    }
    return std::nullopt;
  }

 private:
  std::optional<Result<std::string>> connect(SteadyTime now) {
    auto opened = Connection::open(host_, script_);
    if (!opened) {
      retry_later(now);
      return propagate(opened);
    }
    connection_ = std::move(*opened);
    last_heard_ = now;
    is_late_ = false;
    return std::nullopt;
  }

  void retry_later(SteadyTime now) {
    next_attempt_ = now + (connection_ && connection_->transcript().was_denied() ? kPauseAfterDenial : pause_);
    pause_ = std::min(2 * pause_, kLongestPause);
    connection_.reset();
  }

  std::string host_;
  std::string_view script_;
  Duration gap_;
  std::unique_ptr<Connection> connection_;
  SteadyTime next_attempt_;
  SteadyTime last_heard_;
  bool is_late_ = false;
  Duration pause_ = kFirstPause;
  Duration patience_ = kFirstPatience;
};

Result<std::unique_ptr<HostWatch>> HostWatch::start(StatusQuery query, Duration period) {
  make_room_for_connections(query.hosts.size());
  auto alarm = make_pipe();
  if (!alarm) return propagate(alarm);
  std::unique_ptr<HostWatch> watch(new HostWatch(std::move(query), period, std::move(*alarm)));
  auto thread = start_thread([&self = *watch] { self.follow_hosts(); },
                             [&self = *watch](const Error& error) {
                               const std::lock_guard lock(self.mutex_);
                               self.outcome_ = tl::unexpected(error);
                             });
  if (!thread) return propagate(thread);
  watch->thread_ = std::move(*thread);

  std::unique_lock lock(watch->mutex_);
  watch->changed_.wait_for(lock, kFirstAnswersWait, [&] {
    return std::ranges::none_of(watch->latest_.hosts, [](const FleetHost& host) { return host.error == kConnecting; });
  });
  return watch;
}

HostWatch::HostWatch(StatusQuery query, Duration period, Pipe alarm)
    : query_(std::move(query)), period_(period), alarm_(std::move(alarm)), latest_{.is_first_hand = true} {
  for (const std::string& name : query_.hosts)
    latest_.hosts.push_back({.frame = {.host = {.name = name}}, .error = std::string(kConnecting)});
}

HostWatch::~HostWatch() {
  is_ending_ = true;
  alarm_.write_end.close();
  if (thread_.joinable()) thread_.join();
}

Result<Fleet> HostWatch::take_latest() {
  const std::lock_guard lock(mutex_);
  if (!outcome_) return propagate(outcome_);
  latest_.time = system_clock().wall();
  for (FleetHost& host : latest_.hosts) host.frame.time = latest_.time;
  Fleet fleet = latest_;
  for (FleetHost& host : latest_.hosts) {
    for (DeviceSample& gpu : host.frame.gpus) gpu.xids.clear();
  }
  return fleet;
}

void HostWatch::follow_hosts() {
  const Clock& clock = system_clock();
  const std::string script = status_script(query_.fields, period_);
  std::vector<Link> links;
  links.reserve(query_.hosts.size());
  for (const std::string& host : query_.hosts)
    links.emplace_back(host, script, polling_period(period_) + query_.timeout);

  while (!is_ending_) {
    std::vector<Connection*> connections;
    for (std::size_t i = 0; i < links.size(); ++i) {
      while (const auto event = links[i].next_event(clock.steady()))
        publish(i, host_from(query_.hosts[i], *event, query_.gpus, clock.wall()));
      if (links[i].connection() != nullptr) connections.push_back(links[i].connection());
    }
    Connection::wait_for_any(connections, kSilenceCheckPeriod, alarm_.read_end.get());
  }
}

void HostWatch::publish(std::size_t position, FleetHost host) {
  const std::lock_guard lock(mutex_);
  // A reply may be replaced before anyone has taken it, and its Xid errors are not told again.
  for (const DeviceSample& earlier : latest_.hosts[position].frame.gpus) {
    const auto gpu = std::ranges::find(host.frame.gpus, earlier.index(), &DeviceSample::index);
    if (gpu != host.frame.gpus.end() && earlier.xids.size() < kMostUnreadXids)
      gpu->xids.insert(gpu->xids.begin(), earlier.xids.begin(), earlier.xids.end());
  }
  latest_.hosts[position] = std::move(host);
  changed_.notify_all();
}

}  // namespace gpuvane::ssh
