#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <tuple>

#include "backends/call_observer.h"
#include "backends/driver_budget.h"
#include "backends/nvml/backend.h"
#include "backends/nvml/driver_process/driver_process.h"
#include "backends/nvml/driver_process/protocol.h"
#include "backends/nvml/reader.h"
#include "base/system.h"
#include "base/thread.h"
#include "process/detach.h"
#include "process/process_control.h"

namespace gpuvane::nvml {
namespace {

constexpr Duration kProgressPeriod = 50ms;

void let_go_of_driver(int /*signal*/) {
  constexpr char kReleased[] = "@released\n";  // NOLINT(modernize-avoid-c-arrays)
  std::ignore = write(kControlDescriptor, kReleased, sizeof kReleased - 1);
  _exit(0);
}

// Leaves our parent, so that a job which waits for all its children does not wait for us, and its terminal.
void stand_apart() {
  if (fork() > 0) _exit(0);
  fcntl(kControlDescriptor, F_SETFD, FD_CLOEXEC);
  close_inherited_descriptors();
  leave_the_terminal();
  rename_process("gpuvane-driver");
  use_one_malloc_arena();
  std::signal(SIGTERM, let_go_of_driver);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

Message answer(const Message& request, DeviceReader& reader, Device& device) {
  const std::string_view kind = MessageFields(request).kind();
  if (kind == "details") return to_message(reader.read_details());
  if (kind == "attach") {
    if (const auto attached = reader.attach(); !attached) return to_message(attached.error(), {});
    if (device.uuid.empty() || device.name.empty()) reader.identify(device);
    return to_message(device);
  }
  Query query;
  from_message(request, query);
  DeviceSample sample;
  const auto read = reader.read(query, sample);
  return read ? to_message(sample) : to_message(read.error(), sample.xids);
}

void serve_card(MessageChannel& client, const Driver& driver, const Platform& platform) {
  const Message opening = client.receive().value_or(Message());
  const MessageFields card(opening);
  const auto reader =
      make_reader(driver.api, card.integer<unsigned>(1).value_or(0), platform, std::string(card.text(2)));
  Device device;
  SteadyTime next_progress;
  const CallObserver observer([&] {
    if (platform.clock->steady() < next_progress) return;
    next_progress = platform.clock->steady() + kProgressPeriod;
    client.send({"progress"});
  });
  while (const auto request = client.receive()) {
    next_progress = platform.clock->steady() + kProgressPeriod;
    client.send(answer(*request, *reader, device));
  }
}

// Threads may be stuck in the driver, so the process ends without running any exit handler.
[[noreturn]] void end_process() { _exit(0); }

void start_detached_thread(std::function<void()> body) {
  auto thread = start_thread(std::move(body), [](const Error& /*error*/) { end_process(); });
  if (!thread) end_process();
  thread->detach();
}

}  // namespace

void serve_driver() {
  stand_apart();
  MessageChannel control{Fd(kControlDescriptor)};
  const Message start = control.receive().value_or(Message());
  const MessageFields settings(start);
  const Platform platform{.root = std::string(settings.text(1)),
                          .budget = std::make_shared<DriverBudget>(settings.integer(2).value_or(1) / kMillionths)};

  // The driver starts on another thread, so that this one notices the client's end even if that hangs.
  std::promise<Driver> started;
  const std::shared_future<Driver> ready = started.get_future();
  start_detached_thread([&] {
    const auto driver = start_driver();
    if (driver) started.set_value(*driver);
    control.send(driver ? Message{"found", std::to_string(driver->count), driver->version}
                        : Message{"failure", driver.error().message});
  });
  while (auto socket = control.receive_descriptor()) {
    start_detached_thread([&platform, ready, client = std::make_shared<MessageChannel>(std::move(socket))] {
      serve_card(*client, ready.get(), platform);
    });
  }
  end_process();
}

}  // namespace gpuvane::nvml
