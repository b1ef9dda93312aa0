#include "ssh/host_status.h"

#include <algorithm>
#include <utility>

#include "ssh/ask.h"
#include "ssh/status_reply.h"
#include "ssh/status_script.h"

namespace gpuvane::ssh {
namespace {

void keep_selected(const GpuSelection& selection, FleetHost& host) {
  if (selection.selects_all()) return;
  std::erase_if(host.frame.gpus, [&](const DeviceSample& gpu) { return !selection.selects(*gpu.device); });
  const auto is_left_out = [&](int gpu) { return std::ranges::count(host.frame.gpus, gpu, &DeviceSample::index) == 0; };
  std::erase_if(host.ledger_view.reservations, [&](const Reservation& entry) { return is_left_out(entry.gpu); });
  for (QueuedJob& entry : host.ledger_view.queue) std::erase_if(entry.gpus, is_left_out);
  std::erase_if(host.ledger_view.queue, [](const QueuedJob& entry) { return entry.gpus.empty(); });
}

}  // namespace

FleetHost host_from(const std::string& name, const Result<std::string>& reply, const GpuSelection& gpus, WallTime now) {
  auto parsed = reply.and_then([&](const std::string& text) { return parse_status_reply(text, now); });
  FleetHost host = parsed ? std::move(*parsed) : FleetHost{.frame = {.time = now}, .error = parsed.error().message};
  host.frame.host.name = name;
  keep_selected(gpus, host);
  return host;
}

Fleet read_hosts(const StatusQuery& query) {
  const Replies replies = ask_hosts(query.hosts, status_script(query.fields, std::nullopt), query.timeout);
  Fleet fleet{.time = system_clock().wall(), .is_first_hand = true};
  for (std::size_t i = 0; i < replies.size(); ++i)
    fleet.hosts.push_back(host_from(query.hosts[i], replies[i], query.gpus, fleet.time));
  return fleet;
}

}  // namespace gpuvane::ssh
