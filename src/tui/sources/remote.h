#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "engine/threads/worker.h"
#include "model/fleet.h"
#include "tui/sources/source.h"

namespace gpuvane::tui {

struct RemoteOptions {
  std::string server;
  Duration period = 5s;
  std::function<Result<Fleet>()> read;  // runs on a thread that may outlive the source, so it owns what it uses
  std::function<void()> wake;           // called on that thread when there is something to catch up with
};

// The GPUs of many hosts. They are numbered as one, in the order in which they are first seen.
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

  const Clock& clock_;
  std::string server_;
  Duration period_;
  Model model_;
  std::map<FleetGpu::Key, int> numbers_;
  FleetNotes notes_;
  SteadyTime start_;
  SteadyTime last_fleet_at_;
  SteadyTime next_read_;
  std::optional<Duration> overdue_;
  std::shared_ptr<Inbox> inbox_;
  ThreadPool pool_;
  Worker worker_;
};

}  // namespace gpuvane::tui
