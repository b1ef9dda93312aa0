#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "backends/drm/card.h"
#include "backends/drm/fdinfo.h"
#include "backends/drm/handle_scanner.h"
#include "backends/sources.h"

namespace gpuvane::drm {

// What the clients of one device did between two readings of their fdinfo.
struct ClientUsage {
  Status coverage = Status::no_data;  // says whether all processes could be seen, as in NodeHandles
  Status load_status = Status::ok;
  bool is_pending = false;        // true if this is a first reading, so that no load is known yet
  bool has_ever_counted = false;  // some client has an engine counter above 0, which proves that the driver counts
  // The load on each class of engines, summed over the clients, in percent of the class's capacity.
  std::map<std::string, double, std::less<>> loads;
  std::vector<Process> processes;  // sorted by pid
};

// Measures one device's load and processes from its clients' fdinfo. A client is one open() of the device.
class ClientMeter {
 public:
  // `foreign_nodes` are the nodes known to belong to other devices, whose fdinfo is not read. A process's memory is the
  // sum of all regions on an integrated GPU, and VRAM alone on a discrete one.
  ClientMeter(const Platform& platform, std::shared_ptr<HandleScanner> scanner, Card card,
              std::set<std::string> foreign_nodes, bool is_integrated);

  const ClientUsage& usage();

  // Says whether any process that we can see has the device open. This does not wake the device.
  bool has_handles();

  // Returns the load on the busiest class of engines. If `selects` is given, only the classes that it accepts count.
  Reading busiest(const std::function<bool(std::string_view)>& selects = {});

  Reading list_processes(DeviceSample& sample);

 private:
  // Identifies a client as (client id, 0), or as (descriptor, pid) on a kernel that reports no client ids.
  using ClientKey = std::pair<std::uint64_t, int>;

  struct Client {
    int pid = 0;
    SteadyTime time;
    Fdinfo info;
  };

  std::map<ClientKey, Client> read_clients(const NodeHandles& handles) const;
  bool owns(const NodeHandle& handle, const Fdinfo& info) const;
  void measure();

  kernel::Path proc_;
  const Clock& clock_;
  std::shared_ptr<HandleScanner> scanner_;
  Card card_;
  std::set<std::string> foreign_nodes_;
  bool is_integrated_;

  std::map<ClientKey, Client> clients_;  // with the highest counts seen so far
  std::optional<SteadyTime> measured_;
  ClientUsage usage_;
};

inline constexpr std::string_view kFdinfoSource = "/proc/*/fdinfo";

// Adds the load on each class of engines that the clients report.
void add_engine_loads(Sources& sources, const std::shared_ptr<ClientMeter>& clients);

}  // namespace gpuvane::drm
