#include "backends/drm/client_meter.h"

#include <algorithm>

#include "backends/rate.h"
#include "model/engine_classes.h"

namespace gpuvane::drm {
namespace {

constexpr Advice kHiddenProcesses{"other users' processes, and those outside a container, are hidden",
                                  "run gpuvane as root, on the host"};

std::uint64_t growth(std::optional<std::uint64_t>& now, std::optional<std::uint64_t> before) {
  // The kernel allows a counter to step back briefly. No growth is counted until it passes its highest earlier value.
  now = std::max(now, before);
  // amdgpu leaves an engine out until it has been used.
  return now.value_or(0) - before.value_or(0);
}

// Returns the load in percent of one engine. It also raises each counter in `now` to the highest value seen so far.
Value busy_percent(EngineCounters& now, const EngineCounters& before, Duration window) {
  const auto busy_ns = static_cast<double>(growth(now.busy_ns, before.busy_ns));
  const auto cycles = static_cast<double>(growth(now.cycles, before.cycles));
  const auto total_cycles = static_cast<double>(growth(now.total_cycles, before.total_cycles));
  if (now.busy_ns) return Value::known(busy_ns / kBusyNsPerPercent / to_seconds(window));
  if (cycles == 0) return Value::known(0);
  if (before.total_cycles && total_cycles > 0) return Value::known(100 * cycles / total_cycles);
  if (now.max_hertz.value_or(0) == 0) return Value::unknown(Status::no_data);
  // Without a clock to compare with, this is the share of the cycles that the engine could run at its top frequency.
  // That understates the time for which it was busy.
  return Value::known(100 * cycles / static_cast<double>(*now.max_hertz) / to_seconds(window), Status::estimated);
}

bool has_counted(const Fdinfo& info) {
  return std::ranges::any_of(info.engines, [](const auto& engine) {
    return engine.second.busy_ns.value_or(0) > 0 || engine.second.cycles.value_or(0) > 0;
  });
}

// Adds up the clients of one process.
class ProcessTally {
 public:
  void add_memory(const std::vector<MemoryRegion>& regions) {
    for (const MemoryRegion& region : regions) {
      auto sum = std::ranges::find(regions_, region.name, &MemoryRegion::name);
      if (sum == regions_.end()) sum = regions_.insert(sum, {.name = region.name});
      for (const auto part : {&MemoryRegion::total, &MemoryRegion::shared, &MemoryRegion::resident,
                              &MemoryRegion::purgeable, &MemoryRegion::active}) {
        if (region.*part) (*sum).*part = ((*sum).*part).value_or(0) + *(region.*part);
      }
    }
  }

  void add_load(const std::string& engine, double percent, double capacity) {
    busiest_ = std::max(busiest_, loads_[engine] += percent / capacity);
    if (const auto field = field_of_engine(engine)) class_sums_[*field] += percent;
  }

  Process finish(int pid, bool is_integrated) && {
    Process process{.pid = pid,
                    .metrics = {{Field::memory_used_mib, mib_of(memory_bytes(is_integrated))},
                                {Field::utilization_percent,
                                 has_number(load_status) ? Value::known(rounded(clamp_percent(busiest_)), load_status)
                                                         : Value::unknown(load_status)}}};
    ProcessBreakdown breakdown{.regions = std::move(regions_)};
    for (const auto& [field, percent] : class_sums_) breakdown.engines.push_back({field, rounded(percent)});
    process.breakdown = std::make_shared<const ProcessBreakdown>(std::move(breakdown));
    return process;
  }

  Status load_status = Status::no_data;

 private:
  Value memory_bytes(bool is_integrated) const {
    if (regions_.empty()) return Value::unknown(Status::not_supported);
    const auto is_vram = [](const MemoryRegion& region) {
      return region.name.starts_with("vram") || region.name.starts_with("local");
    };
    const bool vram_alone = !is_integrated && std::ranges::any_of(regions_, is_vram);
    double bytes = 0;
    for (const MemoryRegion& region : regions_) {
      if (vram_alone && !is_vram(region)) continue;
      bytes += static_cast<double>(region.resident.value_or(region.total.value_or(0)));
    }
    return Value::known(bytes);
  }

  std::vector<MemoryRegion> regions_;
  std::map<std::string, double> loads_;
  std::map<Field, double> class_sums_;
  double busiest_ = 0;
};

// Adds what one client did since `before` to its process and to the device.
void add_work(Fdinfo& now, const Fdinfo& before, Duration window, ProcessTally& process, ClientUsage& usage) {
  now.engines.insert(before.engines.begin(), before.engines.end());
  const bool lists_only_used_engines = now.driver == "amdgpu";
  if (process.load_status == Status::no_data && (!now.engines.empty() || lists_only_used_engines)) {
    process.load_status = Status::ok;
  }
  if (lists_only_used_engines) {
    for (const char* unused : {"gfx", "dma", "dec", "compute"}) usage.loads.try_emplace(unused, 0);
  }
  for (auto& [name, counters] : now.engines) {
    const auto earlier = before.engines.find(name);
    // amdgpu lists an engine only once it has been used, so a new engine has counted from zero. With other drivers an
    // engine appears when profiling is switched on, and its counter may start anywhere.
    const EngineCounters start = lists_only_used_engines ? EngineCounters() : counters;
    const Value busy = busy_percent(counters, earlier != before.engines.end() ? earlier->second : start, window);
    if (busy.status() != Status::ok) {
      usage.load_status = process.load_status = busy.number() ? busy.status() : Status::partial;
    }
    const auto capacity = static_cast<double>(counters.capacity);
    usage.loads[name] += busy.number().value_or(0) / capacity;
    process.add_load(name, busy.number().value_or(0), capacity);
  }
}

}  // namespace

ClientMeter::ClientMeter(const Platform& platform, std::shared_ptr<HandleScanner> scanner, Card card,
                         std::set<std::string> foreign_nodes, bool is_integrated)
    : proc_(kernel::Path(platform) / "proc"),
      clock_(*platform.clock),
      scanner_(std::move(scanner)),
      card_(std::move(card)),
      foreign_nodes_(std::move(foreign_nodes)),
      is_integrated_(is_integrated) {}

const ClientUsage& ClientMeter::usage() {
  if (!measured_ || clock_.steady() - *measured_ >= kShortestRateWindow) measure();
  return usage_;
}

bool ClientMeter::has_handles() {
  return std::ranges::any_of(scanner_->handles()->all,
                             [&](const NodeHandle& handle) { return !foreign_nodes_.contains(handle.node); });
}

Reading ClientMeter::busiest(const std::function<bool(std::string_view)>& selects) {
  const ClientUsage& now = usage();
  if (now.is_pending) return Reading::pending();
  if (!has_number(now.coverage)) return {Value::unknown(Status::no_data), {.reason = "there is no /proc"}};
  std::optional<double> highest;
  for (const auto& [name, load] : now.loads) {
    if (!selects || selects(name)) highest = std::max(highest.value_or(0), load);
  }
  if (!highest && !now.processes.empty()) {
    return {Value::unknown(Status::no_data), {.reason = "no client reports time on such engines"}};
  }
  if (!highest && now.coverage == Status::partial) return {Value::unknown(Status::no_data), kHiddenProcesses};
  const double percent = rounded(clamp_percent(highest.value_or(0)));
  if (now.coverage == Status::partial) return {Value::known(percent, Status::partial), kHiddenProcesses};
  return Value::known(percent, now.load_status);
}

Reading ClientMeter::list_processes(DeviceSample& sample) {
  const ClientUsage& now = usage();
  sample.processes = now.processes;
  if (!has_number(now.coverage)) return {Value::unknown(Status::no_data), {.reason = "there is no /proc"}};
  Reading list(Value::known(static_cast<double>(now.processes.size()), now.coverage), kHiddenProcesses);
  list.is_pending = now.is_pending;
  return list;
}

bool ClientMeter::owns(const NodeHandle& handle, const Fdinfo& info) const {
  if (!info.pci.empty()) return info.pci == card_.pci || std::ranges::count(card_.virtual_functions, info.pci) > 0;
  if (std::ranges::find(card_.nodes, handle.node) != card_.nodes.end()) return true;
  // A saved tree may not show which card a node belongs to, so fall back on the driver's name. Only its start is
  // compared, because sysfs says "msm_dpu" where fdinfo says "msm".
  return !info.driver.empty() && card_.driver.starts_with(info.driver);
}

auto ClientMeter::read_clients(const NodeHandles& handles) const -> std::map<ClientKey, Client> {
  std::map<ClientKey, Client> clients;
  for (const NodeHandle& handle : handles.all) {
    if (foreign_nodes_.contains(handle.node)) continue;
    const auto text = (proc_ / fmt::format("{}/fdinfo/{}", handle.pid, handle.fd)).read();
    if (!text) continue;
    Client client{handle.pid, clock_.steady(), parse_fdinfo(*text)};
    if (!owns(handle, client.info)) continue;
    if (!handle.node.empty()) {
      (proc_ / fmt::format("{}/fd/{}", handle.pid, handle.fd))
          .note(ReadLog::Entry::Kind::link,
                fmt::format("/dev/{}/{}", card_.is_accelerator() ? "accel" : "dri", handle.node));
    }
    const ClientKey key =
        client.info.client_id ? ClientKey(*client.info.client_id, 0) : ClientKey(handle.fd, handle.pid);
    // Several processes can share one client, which is then credited to one of them. For a render node that is the
    // lowest pid, because a parent opens it and its children inherit it. For a card node it is the highest pid, because
    // logind opens it and hands it to the display server.
    if (handle.node.starts_with("card") || !clients.contains(key)) clients[key] = std::move(client);
  }
  return clients;
}

void ClientMeter::measure() {
  const auto handles = scanner_->handles();
  std::map<ClientKey, Client> clients = read_clients(*handles);
  const SteadyTime now = clock_.steady();
  const bool has_baseline = measured_ && now - *measured_ <= kLongestWindow;
  if (!has_baseline) clients_.clear();
  measured_ = now;

  ClientUsage usage{.coverage = handles->coverage};
  std::map<int, ProcessTally> tallies;
  for (auto& [key, client] : clients) {
    ProcessTally& process = tallies[client.pid];
    process.add_memory(client.info.regions);
    usage.has_ever_counted |= has_counted(client.info);
    if (const auto known = clients_.find(key); known != clients_.end()) {
      add_work(client.info, known->second.info, client.time - known->second.time, process, usage);
      continue;
    }
    for (const auto& engine : client.info.engines) usage.loads.try_emplace(engine.first, 0);
    usage.is_pending |= !has_baseline && !client.info.driver.empty();
    // This client is new. Its counters do not say when its work so far was done, so that work is left out of the load.
    if (has_counted(client.info)) usage.load_status = Status::partial;
  }
  for (auto& [pid, tally] : tallies) usage.processes.push_back(std::move(tally).finish(pid, is_integrated_));
  clients_ = std::move(clients);
  usage_ = std::move(usage);

  if (has_number(usage_.coverage)) proc_.note(ReadLog::Entry::Kind::folder);
  // A capture does not keep file permissions, so a replay could not tell that processes were hidden. Recording a nested
  // pid namespace has the same effect.
  if (usage_.coverage == Status::partial) (proc_ / "self/ns/pid").note(ReadLog::Entry::Kind::link, "pid:[0]");
}

void add_engine_loads(Sources& sources, const std::shared_ptr<ClientMeter>& clients) {
  for (const EngineClass& engines : kEngineClasses) {
    sources.add(engines.busy, std::string(kFdinfoSource), [clients, field = engines.busy] {
      return clients->busiest([field](std::string_view engine) { return field_of_engine(engine) == field; });
    });
  }
}

}  // namespace gpuvane::drm
