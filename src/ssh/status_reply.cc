#include "ssh/status_reply.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "importers/import.h"
#include "importers/json/json_reader.h"
#include "importers/table/stray_lines.h"
#include "recording/byte_sources.h"
#include "ssh/status_script.h"

namespace gpuvane::ssh {
namespace {

constexpr std::size_t kWidestComplaint = 300;

// Removes the text up to the first `separator` from the front of `text`, and returns it trimmed.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return trim(taken);
}

// The lines under the last such heading, up to the next heading of any kind.
std::optional<std::string_view> section_under(std::string_view heading, std::string_view reply) {
  std::optional<std::string_view> section;
  for (std::string_view rest = reply; !rest.empty();) {
    if (take_until(rest, '\n') == heading) section = rest;
  }
  if (!section) return std::nullopt;
  return section->substr(0, section->starts_with('@') ? 0 : section->find("\n@"));
}

// An old driver names a lost card only by its address, which one round of a log cannot turn into an index. nvidia-smi
// goes through the cards in order, so it has the first index that is missing.
void add_unnumbered_lost_gpus(std::string_view csv, std::vector<DeviceSample>& gpus) {
  auto listed = std::ranges::count(gpus, DeviceState::lost, &DeviceSample::state);
  while (!csv.empty() && gpus.size() < kMaxDevices) {
    const std::string_view line = take_until(csv, '\n');
    if (!importers::find_lost_gpu(line) || listed-- > 0) continue;
    int index = 0;
    while (index < std::ssize(gpus) && gpus[index].index() == index) ++index;
    gpus.insert(gpus.begin() + index, {.device = std::make_shared<const Device>(Device{.index = index}),
                                       .state = DeviceState::lost,
                                       .error = printable(line)});
  }
}

Result<Frame> parse_smi_gpus(std::string_view csv) {
  struct LastFrame final : FrameSink {
    void add(const Frame& frame) override { gpus = frame.gpus; }
    std::vector<DeviceSample> gpus;
  } last;
  const std::string text = std::string(csv) + '\n';
  if (!import_log(bytes_of(text), {}, last) || last.gpus.empty()) {
    const std::string complaint = ellipsize(printable(trim(csv)), kWidestComplaint);
    return failure("nvidia-smi lists no GPU{}{}", complaint.empty() ? "" : ": ", complaint);
  }
  add_unnumbered_lost_gpus(csv, last.gpus);
  for (DeviceSample& gpu : last.gpus) {
    Device device = *gpu.device;
    device.vendor = device.driver = "nvidia";
    gpu.device = std::make_shared<const Device>(std::move(device));
  }
  return Frame{.gpus = std::move(last.gpus)};
}

using Owners = std::map<int, std::shared_ptr<const ProcessIdentity>>;

Owners parse_owners(std::string_view lines) {
  Owners owners;
  while (!lines.empty() && owners.size() < kMaxProcesses) {
    std::string_view line = take_until(lines, '\n');
    const auto pid = parse_integer<int>(take_until(line, ' '));
    line = trim(line);
    const std::string_view user = take_until(line, ' ');
    const std::string_view command = trim(line);
    const std::string_view program = command.substr(0, command.find(' '));
    if (!pid || command.empty()) continue;
    owners[*pid] = std::make_shared<const ProcessIdentity>(
        ProcessIdentity{.user = printable(user),
                        .name = printable(program.substr(program.rfind('/') + 1)),
                        .command = printable(command)});
  }
  return owners;
}

Value parse_process_memory(std::string_view cell) {
  const auto mib = parse_quantity(cell);
  if (!mib) return Value::unknown(Status::not_supported);
  return is_possible(Field::memory_used_mib, mib->number) ? Value::known(mib->number) : Value::unknown(Status::error);
}

void add_smi_processes(std::string_view rows, const Owners& owners, Frame& frame) {
  bool is_whole = true;
  for (std::size_t count = 0; !rows.empty();) {
    std::string_view row = take_until(rows, '\n');
    if (row.empty()) continue;
    const auto pid = parse_integer<int>(take_until(row, ','));
    const std::string_view uuid = take_until(row, ',');
    const auto gpu =
        std::ranges::find_if(frame.gpus, [&](const DeviceSample& one) { return one.device->uuid == uuid; });
    if (pid <= 0 || gpu == frame.gpus.end() || ++count > kMaxProcesses) {
      is_whole = false;
      continue;
    }
    const auto owner = owners.find(*pid);
    gpu->processes.push_back({.pid = *pid,
                              .metrics = {{Field::memory_used_mib, parse_process_memory(trim(row))}},
                              .identity = owner != owners.end() ? owner->second : nullptr});
  }
  for (DeviceSample& gpu : frame.gpus) {
    if (gpu.state == DeviceState::ok) gpu.process_status = is_whole ? Status::ok : Status::partial;
  }
}

Result<FleetHost> parse_smi_reply(std::string_view reply, WallTime now) {
  auto frame = parse_smi_gpus(section_under(kGpusHeading, reply).value_or(""));
  if (!frame) return propagate(frame);
  if (const auto rows = section_under(kProcessesHeading, reply))
    add_smi_processes(*rows, parse_owners(section_under(kOwnersHeading, reply).value_or("")), *frame);
  frame->time = now;
  return FleetHost{.frame = std::move(*frame)};
}

}  // namespace

Result<FleetHost> parse_status_reply(std::string_view reply, WallTime now) {
  if (reply.starts_with(kGpusHeading)) return parse_smi_reply(reply, now);
  // A script that wraps gpuvane may have printed something first.
  while (!reply.empty() && !reply.starts_with('{')) take_until(reply, '\n');
  auto host = importers::parse_host_status(reply, now);
  if (!host) return host;
  for (const Reservation& reservation : host->ledger_view.reservations)
    host->allocations[reservation.gpu].is_reserved = true;
  return host;
}

}  // namespace gpuvane::ssh
