#include <gpuvane/gpuvane.h>

#include <fmt/ranges.h>

#include "base/thread.h"
#include "engine/threads/fork_guard.h"
#include "library/process_engine.h"

namespace gpuvane::api {
namespace {

// Runs `body`, and converts its result to the public kind. The API throws nothing, so an exception becomes an error.
template <typename Body>
auto hand_over(const Body& body) {
  auto result = catch_exceptions(body);
  using Public = Result<typename decltype(result)::value_type>;
  return result ? Public(std::move(*result), "") : Public(std::nullopt, std::move(result.error().message));
}

Device make_public(const gpuvane::Device& device) {
  return {device.index, device.uuid, device.name, device.vendor, device.driver, device.driver_version, device.pci};
}

Process make_public(const gpuvane::Process& process) {
  const ProcessIdentity identity = process.identity ? *process.identity : ProcessIdentity();
  return {.pid = process.pid,
          .user = identity.user,
          .name = identity.name,
          .command = identity.command,
          .memory_used_mib = process.metrics.number(Field::memory_used_mib),
          .utilization_percent = process.metrics.number(Field::utilization_percent)};
}

State make_public(DeviceState state) {
  switch (state) {
    case DeviceState::ok:
      return State::ok;
    case DeviceState::asleep:
      return State::asleep;
    case DeviceState::unresponsive:
      return State::unresponsive;
    case DeviceState::lost:
      break;
  }
  return State::lost;
}

Gpu make_public(const DeviceSample& sample) {
  Gpu gpu{.device = make_public(*sample.device), .state = make_public(sample.state), .error = sample.error};
  const auto note = [&](std::string_view key, Status status) {
    if (status != Status::ok) gpu.notes.emplace(key, status_name(status));
  };
  for (const Field field : sample.metrics.fields()) {
    gpu.metrics.emplace(info(field).name, sample.metrics.number(field));
    note(info(field).name, sample.metrics[field].status());
  }
  note("processes", sample.process_status);
  for (const gpuvane::Process& process : sample.processes) gpu.processes.push_back(make_public(process));
  gpu.xids = sample.xids;
  return gpu;
}

Snapshot make_public(const Frame& frame) {
  Snapshot snapshot{.time = *frame.time};
  for (const DeviceSample& sample : frame.gpus) snapshot.gpus.push_back(make_public(sample));
  return snapshot;
}

template <typename Use>
auto with_parsed(const Selection& selection, Use use) {
  return GpuSelection::parse(selection.gpus).and_then([&](const GpuSelection& gpus) {
    const auto fields = selection.fields.empty() ? std::vector(kStatusFields.begin(), kStatusFields.end())
                                                 : parse_fields(fmt::to_string(fmt::join(selection.fields, ",")));
    return fields.and_then([&](const std::vector<Field>& parsed) {
      return use(gpus, Query{.fields = FieldSet(parsed), .processes = selection.processes});
    });
  });
}

}  // namespace

Result<std::vector<Device>> devices() {
  return hand_over([&] {
    return process_engine().map([](const Engine* engine) {
      std::vector<Device> all;
      for (const gpuvane::Device& device : engine->devices()) all.push_back(make_public(device));
      return all;
    });
  });
}

Result<Snapshot> snapshot(const Selection& selection) {
  return hand_over([&] {
    return with_parsed(selection, [](const GpuSelection& gpus, const Query& query) {
      return take_snapshot(gpus, query).map([](const Frame& frame) { return make_public(frame); });
    });
  });
}

struct Watch::Running {
  explicit Running(std::unique_ptr<gpuvane::Watch> started) : watch(std::move(started)) {}

  gpuvane::Result<const History*> history() const {
    if (watch.is_inherited()) return failure("cannot read this watch: {}", kInheritedMessage);
    if (const auto sampling = watch.get()->result(); !sampling) return propagate(sampling);
    return &watch.get()->history();
  }

  ProcessLocal<gpuvane::Watch> watch;
  History::Cursor cursor = 0;  // History::since() changes it under its own lock, which makes that thread-safe
};

Result<Watch> Watch::start(const Selection& selection, std::chrono::microseconds period,
                           std::chrono::microseconds keep) {
  constexpr Duration kLongest = 365 * 24h;
  if (period < 1ms || period > kLongest || keep < 0s || keep > kLongest) {
    return {std::nullopt, "a watch's period is from 1 ms to a year, and the time kept from 0 to a year"};
  }
  return hand_over([&] {
    return with_parsed(selection, [&](const GpuSelection& gpus, const Query& query) {
      return start_watch(gpus, {.query = query, .period = period, .keep = keep}).map([](auto watch) {
        return Watch(std::make_unique<Running>(std::move(watch)));
      });
    });
  });
}

Watch::Watch(std::unique_ptr<Running> running) : running_(std::move(running)) {}
Watch::Watch(Watch&&) noexcept = default;
Watch& Watch::operator=(Watch&&) noexcept = default;
Watch::~Watch() = default;

Result<Snapshot> Watch::latest() const {
  return hand_over(
      [&] { return running_->history().map([](const History* history) { return make_public(*history->latest()); }); });
}

Result<std::vector<Snapshot>> Watch::since_last_call() {
  return hand_over([&] {
    return running_->history().map([&](const History* history) {
      std::vector<Snapshot> snapshots;
      for (const auto& frame : history->since(running_->cursor)) snapshots.push_back(make_public(*frame));
      return snapshots;
    });
  });
}

}  // namespace gpuvane::api
