#include "monitor/probe/probe_receiver.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/thread.h"

namespace gpuvane {
namespace {

// Between two frames. A search for the largest batch can fail many times, and the last failures matter most.
constexpr std::size_t kMostProbedFailures = 16;
constexpr std::size_t kMostProbedErrors = 64;
// In a whole run.
constexpr std::size_t kMostProbeProblems = 16;
// A job that sends without pause must not hold up a frame.
constexpr int kMostDatagramsAtOnce = 1024;

}  // namespace

ProbeReceiver::ProbeReceiver(std::shared_ptr<const ProbeEndpoint> endpoint, const Engine& engine)
    : endpoint_(std::move(endpoint)), engine_(engine) {
  keep_problem(endpoint_->problem());
  auto stop = make_pipe();
  if (!endpoint_->socket() || !stop) return;
  stop_ = std::move(*stop);
  // Without the thread, each frame still gets what the socket has queued.
  if (auto thread = start_thread([this] { listen(); }, [](const Error&) {})) listener_ = std::move(*thread);
}

ProbeReceiver::~ProbeReceiver() {
  if (!listener_.joinable()) return;
  // Closing the pipe would not do, as a forked child may have a copy of it.
  std::ignore = write_all(stop_.write_end.get(), "\n");
  listener_.join();
}

void ProbeReceiver::listen() {
  std::array<pollfd, 2> waits{{{stop_.read_end.get(), POLLIN, 0}, {endpoint_->socket().get(), POLLIN, 0}}};
  for (;;) {
    if (poll(waits.data(), waits.size(), -1) <= 0) continue;
    if (waits[0].revents != 0 || waits[1].revents != POLLIN) return;
    const std::scoped_lock lock(mutex_);
    drain();
  }
}

void ProbeReceiver::drain() {
  for (int count = 0; count < kMostDatagramsAtOnce; ++count) {
    const ssize_t size = recv(endpoint_->socket().get(), buffer_.data(), buffer_.size(), MSG_DONTWAIT);
    if (size < 0) return;
    if (auto message = parse_probe_message({buffer_.data(), static_cast<std::size_t>(size)})) keep(std::move(*message));
  }
}

void ProbeReceiver::keep(ProbeMessage message) {
  roll_.note_message(message.pid, message.reading || message.failure || !message.problem.empty());
  keep_problem(message.problem);
  // Another monitor of the same job may have asked for stacks.
  if (!endpoint_->wants_stacks()) {
    if (message.reading) message.reading->lines.reset();
    if (message.failure) message.failure->allocator.lines.reset();
    if (message.failure) message.failure->where.reset();
    if (message.error) message.error->where.reset();
  }
  if (message.error && others_.errors.size() < kMostProbedErrors) others_.errors.push_back(*message.error);
  if (message.failure) {
    if (failures_.size() == kMostProbedFailures) failures_.erase(failures_.begin());
    failures_.push_back(std::move(message));
  } else if (message.reading) {
    const std::tuple key(message.pid, message.device.number, message.reading->framework);
    const auto kept = readings_.find(key);
    // Lines are rare, so a reading that has them is not given up for a newer one that has none.
    if (kept == readings_.end() ? readings_.size() < kMaxJobProcesses
                                : message.reading->lines || !kept->second.reading->lines)
      readings_[key] = std::move(message);
  }
}

void ProbeReceiver::keep_problem(const std::string& problem) {
  if (!problem.empty() && told_problems_.size() < kMostProbeProblems && told_problems_.insert(problem).second)
    others_.problems.push_back(problem);
}

// Fills in the card, and returns false if that is one which is not watched.
bool ProbeReceiver::place(AllocatorReading& reading, const ProbedDevice& device, const ProbeCards& cards) const {
  bool is_only_device = true;
  for (auto other = readings_.lower_bound({reading.pid, 0, Framework::pytorch});
       other != readings_.end() && other->second.pid == reading.pid; ++other)
    is_only_device &= other->second.device.number == device.number;
  reading.gpu = cards.find(reading.pid, device, is_only_device);
  return !reading.gpu || std::ranges::count(latest_.gpus, *reading.gpu, &DeviceSample::index) > 0;
}

ProbeReports ProbeReceiver::take() {
  drain();
  ProbeReports reports = std::exchange(others_, {});
  if (readings_.empty() && failures_.empty()) return reports;
  const ProbeCards cards(engine_.devices(), engine_.forbidden(), latest_);
  for (auto& [key, message] : readings_) {
    if (place(*message.reading, message.device, cards)) reports.allocators.push_back(*message.reading);
  }
  for (ProbeMessage& message : failures_) {
    place(message.failure->allocator, message.device, cards);
    reports.failures.push_back(*message.failure);
  }
  readings_.clear();
  failures_.clear();
  return reports;
}

std::shared_ptr<const ProbeReports> ProbeReceiver::take_for(const Frame& frame) {
  latest_.gpus = frame.gpus;
  const std::scoped_lock lock(mutex_);
  roll_.note_processes(frame);
  return std::make_shared<const ProbeReports>(take());
}

ProbeReports ProbeReceiver::finish(std::string_view command) {
  const std::scoped_lock lock(mutex_);
  ProbeReports reports = take();
  if (endpoint_->problem().empty())
    std::ranges::copy(roll_.problems(command, endpoint_->start()), std::back_inserter(reports.problems));
  return reports;
}

}  // namespace gpuvane
