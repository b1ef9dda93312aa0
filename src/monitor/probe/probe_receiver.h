#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <tuple>

#include "engine/engine.h"
#include "monitor/probe/probe_cards.h"
#include "monitor/probe/probe_endpoint.h"
#include "monitor/probe/probe_roll.h"

namespace gpuvane {

// A socket may queue as few as ten datagrams, so a thread empties it as they come. What is kept between two frames is
// bounded, however much the job sends. Call the methods from one thread at a time.
class ProbeReceiver {
 public:
  // The engine must outlive this.
  ProbeReceiver(std::shared_ptr<const ProbeEndpoint> endpoint, const Engine& engine);
  ProbeReceiver(const ProbeReceiver&) = delete;
  ProbeReceiver& operator=(const ProbeReceiver&) = delete;
  ~ProbeReceiver();

  // What has come since the previous frame. Never null.
  std::shared_ptr<const ProbeReports> take_for(const Frame& frame);

  // What has come since the last frame, with the problems that are known only now.
  ProbeReports finish(std::string_view command);

 private:
  void listen();

  // These need the mutex.
  void drain();
  void keep(ProbeMessage message);
  void keep_problem(const std::string& problem);
  ProbeReports take();
  bool place(AllocatorReading& reading, const ProbedDevice& device, const ProbeCards& cards) const;

  std::shared_ptr<const ProbeEndpoint> endpoint_;
  const Engine& engine_;
  Frame latest_;  // only its GPUs

  std::mutex mutex_;
  std::vector<char> buffer_ = std::vector<char>(kLongestProbeMessage);
  std::map<std::tuple<int, int, Framework>, ProbeMessage> readings_;  // by pid and the device's number
  std::vector<ProbeMessage> failures_;
  ProbeReports others_;
  std::set<std::string> told_problems_;
  ProbeRoll roll_;

  Pipe stop_;
  std::thread listener_;
};

}  // namespace gpuvane
