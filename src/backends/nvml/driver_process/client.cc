#include <algorithm>
#include <cmath>
#include <mutex>
#include <utility>

#include "backends/call_observer.h"
#include "backends/driver_budget.h"
#include "backends/nvml/backend.h"
#include "backends/nvml/driver_process/driver_process.h"
#include "backends/nvml/driver_process/protocol.h"
#include "base/duration_text.h"
#include "process/command.h"

namespace gpuvane::nvml {
namespace {

// The first crash is followed by a new process at once. If they keep coming, the pauses double up to this.
constexpr Duration kLongestRestartPause = 60s;

// Trouble with the process says nothing about any card, so the cards keep the state `ok` and only lack values.
Outage trouble(std::string message) { return {DeviceState::ok, Status::error, std::move(message)}; }
Outage crashed() { return trouble("the process that calls NVML has died"); }

// Keeps a driver process running for all the cards. Thread-safe.
class DriverProcess {
 public:
  DriverProcess(DriverProgram program, Platform platform)
      : program_(std::move(program)), platform_(std::move(platform)) {}

  // Returns the server's "found" message. Call it before connect().
  Result<Message> start() {
    started_ = platform_.clock->steady();
    auto ends = MessageChannel::make_pair();
    if (!ends) return propagate(ends);
    const auto spawned = spawn_helper(program_.path, program_.arguments, ends->second.descriptor(), kControlDescriptor);
    if (!spawned) return failure("cannot start the process that calls NVML: {}", spawned.error().message);
    ends->second.close();
    ends->first.send({"start", platform_.root, std::to_string(std::lround(platform_.budget->share() * kMillionths))});
    auto answer = ends->first.receive();
    if (!answer) return failure("the process that calls NVML died while the driver was starting");
    const MessageFields fields(*answer);
    if (fields.kind() == "released") return failure("the process that calls NVML was told to end");
    if (fields.kind() != "found") return failure("{}", fields.text(1));
    control_ = std::move(ends->first);
    return std::move(*answer);
  }

  // Opens a socket for one card, first starting another process if the last has ended and the time has come.
  tl::expected<MessageChannel, Outage> connect() {
    const std::lock_guard lock(mutex_);
    notice_end();
    if (!control_ && platform_.clock->steady() >= restart_at_) {
      if (const auto started = start(); !started) wait_to_restart(trouble(started.error().message));
    }
    if (!control_) return tl::unexpected(outage_);
    auto ends = MessageChannel::make_pair();
    if (!ends) return tl::unexpected(trouble(ends.error().message));
    control_->send_descriptor(ends->second.descriptor());
    return std::move(ends->first);
  }

  // Says why a card's socket has closed.
  Outage explain_end() {
    const std::lock_guard lock(mutex_);
    notice_end();
    return control_ ? crashed() : outage_;
  }

 private:
  void notice_end() {
    if (!control_) return;
    if (control_->receive_within(0s)) {
      control_.reset();
      outage_ = {DeviceState::ok, Status::no_data, "the driver has been released"};
      restart_at_ = platform_.clock->steady() + program_.release_time;
    } else if (control_->is_closed()) {
      control_.reset();
      wait_to_restart(crashed());
    }
    if (control_ || !program_.on_end) return;
    const Duration pause = std::max<Duration>(restart_at_ - platform_.clock->steady(), 0s);
    program_.on_end(fmt::format("{}; reading NVIDIA's GPUs again in {}", outage_.message,
                                format_duration(std::chrono::ceil<std::chrono::seconds>(pause))));
  }

  void wait_to_restart(Outage why) {
    const SteadyTime now = platform_.clock->steady();
    if (now - started_ > kLongestRestartPause) restart_pause_ = 0s;
    outage_ = std::move(why);
    restart_at_ = now + restart_pause_;
    restart_pause_ = std::clamp<Duration>(2 * restart_pause_, 1s, kLongestRestartPause);
  }

  DriverProgram program_;
  Platform platform_;
  std::mutex mutex_;
  std::optional<MessageChannel> control_;  // empty while there is no process
  Outage outage_;                          // why there is none
  SteadyTime started_;
  SteadyTime restart_at_;
  Duration restart_pause_{};
};

class RemoteReader final : public DeviceReader {
 public:
  RemoteReader(std::shared_ptr<DriverProcess> process, unsigned index) : process_(std::move(process)), index_(index) {}

  ReadResult attach() override {
    if (!server_) {
      auto connected = process_->connect();
      if (!connected) return tl::unexpected(connected.error());
      server_ = std::move(*connected);
      server_->send({"open", std::to_string(index_), uuid_});
    }
    std::vector<int> xids;
    return ask({"attach"}, xids).map([&](Message answer) { identity_ = std::move(answer); });
  }

  void identify(Device& device) override {
    from_message(identity_, device);
    uuid_ = device.uuid;
  }

  DeviceDetails read_details() override {
    DeviceDetails details;
    std::vector<int> xids;
    if (const auto answer = ask({"details"}, xids)) from_message(*answer, details);
    return details;
  }

  ReadResult read(const Query& query, DeviceSample& sample) override {
    // If the process has ended since the last read, the next one may already be able to answer.
    if (server_ && !server_->receive_within(0s) && server_->is_closed()) {
      server_.reset();
      if (auto attached = attach(); !attached) return attached;
    }
    return ask(to_message(query), sample.xids).map([&](const Message& answer) { from_message(answer, sample); });
  }

 private:
  // An outage can come with the Xid errors that explain it.
  tl::expected<Message, Outage> ask(const Message& request, std::vector<int>& xids) {
    if (server_ && server_->send(request)) {
      while (auto answer = server_->receive()) {
        CallObserver::note_return();
        const std::string_view kind = MessageFields(*answer).kind();
        if (kind == "progress") continue;
        if (kind != "outage") return std::move(*answer);
        Outage outage;
        from_message(*answer, outage, xids);
        return tl::unexpected(std::move(outage));
      }
    }
    server_.reset();
    return tl::unexpected(process_->explain_end());
  }

  std::shared_ptr<DriverProcess> process_;
  unsigned index_;
  std::string uuid_;  // once it is known; it finds the card again if the driver was reloaded meanwhile
  std::optional<MessageChannel> server_;
  Message identity_;
};

}  // namespace

Result<std::vector<FoundDevice>> find_devices_through(const DriverProgram& program, const Platform& platform) {
  const auto process = std::make_shared<DriverProcess>(program, platform);
  const auto started = process->start();
  if (!started) return propagate(started);
  const MessageFields fields(*started);
  const Device common = unidentified_device(std::string(fields.text(2)));
  std::vector<FoundDevice> found;
  for (unsigned index = 0; index < fields.integer<unsigned>(1); ++index)
    found.push_back({common, std::make_unique<RemoteReader>(process, index)});
  return found;
}

}  // namespace gpuvane::nvml
