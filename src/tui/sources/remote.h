#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/threads/worker.h"
#include "model/fleet.h"
#include "tui/sources/source.h"

namespace gpuvane::tui {

struct RemoteOptions {
  std::string server;  // for the title
  std::string user;
  Duration period = 5s;
  std::function<Result<Fleet>()> read;  // runs on a thread that may outlive the source, so it owns what it uses
  std::function<void()> wake;           // called on that thread when there is something to catch up with
};

// Shows many hosts, each with a model of its own. The fleet is read on another thread, so that a slow server never
// holds up the keys. `first` must have a host.
class Remote final : public Source {
 public:
  Remote(RemoteOptions options, const Fleet& first, const Clock& clock);
  ~Remote() override;

  std::optional<Duration> catch_up(const View& view) override;
  Scene scene() const override;
  Result<std::string> carry_out(const Request& request) override;

 private:
  struct Inbox;

  void take(const Fleet& fleet, SteadyTime now);
  std::vector<const FleetHost*> match_hosts(const Fleet& fleet);
  void gather_findings();
  void gather_queues();

  const Clock& clock_;
  std::string server_;
  std::string user_;
  Duration period_;
  FleetScene fleet_;
  std::vector<Finding> findings_;  // those that hold now on any host, each with its host's name in its message
  std::size_t chosen_host_ = 0;
  bool shows_one_host_ = false;
  SteadyTime start_;
  SteadyTime last_fleet_at_;
  SteadyTime next_read_;
  std::optional<Duration> overdue_;
  std::shared_ptr<Inbox> inbox_;
  ThreadPool pool_;
  Worker worker_;
};

}  // namespace gpuvane::tui
