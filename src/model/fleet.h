#pragma once
// Many hosts. A Frame is one host at one time, and nothing else is needed to describe several:
//
// - At one time, they are a Fleet, which has a frame for each host.
// - Over time, they are a RunSource, which streams each host's frames into a sink of its own.
//
// A GPU is therefore known by its host and its own index. Indices are never made unique across hosts, and whatever
// analyses or draws one machine works unchanged on each host of many.

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/error.h"
#include "model/frame.h"
#include "model/reservation.h"
#include "model/run.h"

namespace gpuvane {

// The most hosts that one log, or --hosts, may name.
inline constexpr std::size_t kMaxHosts = 256;

// Who has been given a GPU, whether or not they use it yet.
struct GpuAllocation {
  std::vector<std::string> jobs;  // the ids of the scheduler's jobs
  bool is_reserved = false;       // through gpuvane's launcher
};

struct FleetHost {
  Frame frame;                               // it has no GPUs if nothing is known about them
  std::map<int, GpuAllocation> allocations;  // by GPU index; a GPU that nobody has may be left out
  std::string error;                         // why the host does not answer; empty if it does
  LedgerView ledger_view;                    // empty unless the host was asked itself

  const std::string& name() const { return frame.host.name; }

  GpuAllocation allocation_of(const DeviceSample& gpu) const {
    const auto found = allocations.find(gpu.index());
    return found != allocations.end() ? found->second : GpuAllocation();
  }
};

struct Fleet {
  WallTime time;
  // A name comes twice in a row if two of its cards have the same index, which one frame cannot hold. That happens when
  // a card has just been replaced, or when containers on one host each number their own cards from 0.
  std::vector<FleetHost> hosts;
  // Each host was asked itself, through ssh. So each comes once, and has its processes, reservations and health, which
  // a server of metrics does not keep.
  bool is_first_hand = false;

  std::size_t gpu_count() const {
    std::size_t count = 0;
    for (const FleetHost& host : hosts) count += host.frame.gpus.size();
    return count;
  }
};

// Takes one host's frames, and then how its run began and ended.
class HostSink : public FrameSink {
 public:
  virtual void finish(const RunStart& start, const RunEnd& end) = 0;
};

// Is called once for each host, before its first frame. An error, such as "I can take only one host", ends the reading.
// The name is for such messages: it is the host's if that is known by then, and otherwise that of its file.
using SinkForHost = std::function<Result<HostSink*>(const std::string& name)>;

// Is asked now and then during a long reading, unless it is empty. Returning true makes the reading fail.
using StopRequest = std::function<bool()>;

// A stored run of one or more hosts: recordings, logs, or a range of time in Prometheus.
struct RunSource {
  std::string name;                // for the title of a report; printable
  bool can_be_read_again = false;  // a pipe cannot
  // Returns a distinct name for each host, in the order in which their sinks were asked for. That order is the same in
  // every reading.
  std::function<Result<std::vector<std::string>>(const SinkForHost& sink_for, const StopRequest& should_stop)> read;
};

}  // namespace gpuvane
