#include "launch/placement/candidates.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/units.h"
#include "model/gpu_selection.h"

namespace gpuvane {
namespace {

using Gpus = std::vector<DeviceSample>;

// The candidate is one MIG instance of the card if its token names one.
Candidate candidate_for(const DeviceSample& gpu, const VisibleDevice& device) {
  Candidate candidate{device};
  const std::string& token = device.token;
  for (const Instance& instance : gpu.instances) {
    const bool is_named = token.starts_with("MIG-GPU-")
                              ? token.ends_with(fmt::format("/{}/{}", instance.gpu_instance, instance.compute_instance))
                              : token.starts_with("MIG-") && instance.uuid.starts_with(token);
    if (!is_named) continue;
    candidate.gpu_instance = instance.gpu_instance;
    candidate.instance = instance.uuid;
  }
  return candidate;
}

std::vector<Candidate> visible_candidates(const Gpus& gpus, const VisibleDevices& visible, bool hides_gpus) {
  // CUDA skips a card that it cannot open, and numbers MIG instances its own way. Where a number could therefore mean
  // another card, the mask names cards by UUID.
  const auto upsets_numbers = [](const DeviceSample& gpu) {
    return gpu.state == DeviceState::lost || !gpu.instances.empty();
  };
  const bool needs_uuids =
      vendor_of(*gpus.front().device).id == Vendor::nvidia &&
      (!visible.is_certain || (hides_gpus && !visible.is_masked) || std::ranges::any_of(gpus, upsets_numbers));
  std::vector<Candidate> list;
  for (VisibleDevice device : visible.devices) {
    const DeviceSample& gpu = *std::ranges::find(gpus, device.gpu, &DeviceSample::index);
    if (needs_uuids && !gpu.device->uuid.empty() && parse_integer<int>(device.token)) device.token = gpu.device->uuid;
    list.push_back(candidate_for(gpu, device));
  }
  return list;
}

Error explain_no_candidate(const LaunchRequest& request, const VendorInfo& vendor, const VisibleDevices& visible,
                           const Variables& inherited) {
  const std::string among = request.gpus.empty() ? "" : " among " + printable(request.gpus);
  if (!visible.is_masked) {
    return bad_input("there is no GPU to choose{} that a job could open here; a container or Slurm may withhold it",
                     among)
        .value();
  }
  const auto mask = inherited(vendor.mask_variable);
  return bad_input("the inherited {} leaves no GPU to choose{}; unset it, or ask for a card that it lists",
                   mask ? fmt::format("{}='{}'", vendor.mask_variable, printable(*mask)) : "visible-devices mask",
                   among)
      .value();
}

// The cards that --gpus names, in its order.
Result<std::vector<Candidate>> named_cards(const LaunchRequest& request, const Frame& frame) {
  std::vector<Device> devices;
  devices.reserve(frame.gpus.size());
  for (const DeviceSample& gpu : frame.gpus) devices.push_back(*gpu.device);
  std::vector<Candidate> named;
  for (const std::string_view item : split(request.gpus.empty() ? std::string_view("all") : request.gpus, ',')) {
    const std::string_view term = trim(item);
    if (term.starts_with("MIG-")) {
      const auto on = [&](const DeviceSample& gpu) { return candidate_for(gpu, {gpu.index(), std::string(term)}); };
      const auto is_there = [&](const DeviceSample& gpu) { return on(gpu).gpu_instance.has_value(); };
      const auto gpu = std::ranges::find_if(frame.gpus, is_there);
      if (gpu == frame.gpus.end()) return bad_input("--gpus: there is no MIG instance '{}'", printable(term));
      named.push_back(on(*gpu));
      continue;
    }
    const auto indices = GpuSelection::parse(term).and_then([&](const GpuSelection& s) { return s.resolve(devices); });
    if (!indices && request.shell_rule && request.shell_rule->ignores_absent_gpus) continue;
    if (!indices) return bad_input("--gpus: {}", indices.error().message);
    for (const int index : *indices) named.push_back({{.gpu = index}});
  }
  return named;
}

Result<std::string> choose_vendor(const LaunchRequest& request, const Frame& frame,
                                  const std::vector<Candidate>& named) {
  std::vector<const Device*> devices;
  std::vector<std::string_view> vendors;
  for (const DeviceSample& gpu : frame.gpus) {
    if (std::ranges::find(named, gpu.index(), &Candidate::gpu) == named.end()) continue;
    devices.push_back(gpu.device.get());
    if (std::ranges::find(vendors, gpu.device->vendor) == vendors.end()) vendors.push_back(gpu.device->vendor);
  }
  if (devices.empty()) return bad_input("none of the GPUs {} exists", printable(request.gpus));
  if (request.vendor.empty()) {
    const auto discrete = std::ranges::find(devices, false, &Device::is_integrated);
    return (discrete == devices.end() ? devices.front() : *discrete)->vendor;
  }
  if (std::ranges::find(vendors, request.vendor) != vendors.end()) return request.vendor;
  return bad_input("--vendor: there is no '{}' GPU to choose; there is {}", printable(request.vendor),
                   fmt::join(vendors, ", "));
}

}  // namespace

std::string join_numbers(std::span<const int> numbers) { return fmt::to_string(fmt::join(numbers, ",")); }

bool Candidate::covers(const GpuSlot& slot) const {
  return gpu == slot.gpu() && (!gpu_instance || (slot.is_mig() && gpu_instance == slot.instances.front().gpu_instance));
}

Result<Candidates> Candidates::find(const LaunchRequest& request, const Frame& frame, bool hides_gpus,
                                    const Variables& inherited) {
  const auto named = named_cards(request, frame);
  if (!named) return propagate(named);
  const auto vendor = choose_vendor(request, frame, *named);
  if (!vendor) return propagate(vendor);

  Gpus gpus = frame.gpus;
  std::erase_if(gpus, [&](const DeviceSample& gpu) { return gpu.device->vendor != *vendor; });
  const VisibleDevices visible = visible_devices(gpus, inherited);
  const std::vector<Candidate> usable = visible_candidates(gpus, visible, hides_gpus);

  Candidates found;
  found.vendor_ = find_vendor(*vendor).id;
  found.masks_ = request.masks;
  found.numbering_ = visible.numbering;
  found.takes_instances_ = request.masks && request.need.count == 1;
  for (const Candidate& wanted : *named) {
    for (Candidate allowed : usable) {
      if (allowed.gpu != wanted.gpu) continue;
      if (wanted.gpu_instance) {
        if (allowed.gpu_instance && allowed.instance != wanted.instance) continue;
        allowed.gpu_instance = wanted.gpu_instance;
        allowed.instance = wanted.instance;
      }
      found.list_.push_back(std::move(allowed));
    }
  }
  // An APU beside discrete cards of the same vendor is taken only if it is asked for.
  const auto is_integrated = [&](const Candidate& c) {
    return std::ranges::find(gpus, c.gpu, &DeviceSample::index)->device->is_integrated;
  };
  if (request.gpus.empty() && !std::ranges::all_of(found.list_, is_integrated))
    std::erase_if(found.list_, is_integrated);
  if (found.list_.empty())
    return tl::unexpected(explain_no_candidate(request, info(found.vendor_), visible, inherited));
  return found;
}

std::vector<SlotKey> Candidates::keys(std::span<const GpuSlot> slots) const {
  std::vector<SlotKey> keys;
  for (const Candidate& candidate : list_) {
    for (const GpuSlot& slot : slots) {
      if (!candidate.covers(slot) || (slot.is_mig() && !takes_instances_)) continue;
      if (std::ranges::count(keys, slot.key) + std::ranges::count(left_out_, slot.key) == 0) keys.push_back(slot.key);
    }
  }
  return keys;
}

Assignment Candidates::assign(std::span<const GpuSlot* const> chosen) const {
  const VendorInfo& vendor = info(vendor_);
  const bool sets_mask = masks_ && vendor.mask_variable != nullptr;
  Assignment assignment{.environment = numbering_};
  std::vector<VisibleDevice> masked;
  int next_number = 0;
  for (const GpuSlot* slot : chosen) {
    const Candidate& candidate = *std::ranges::find_if(list_, [&](const Candidate& c) { return c.covers(*slot); });
    assignment.gpus.push_back(slot->gpu());
    assignment.devices.push_back(sets_mask ? next_number : candidate.number);
    next_number += candidate.count;
    masked.push_back(candidate);
    if (!slot->is_mig()) continue;
    assignment.instance = candidate.instance.empty() ? slot->instances.front().uuid : candidate.instance;
    masked.back().token = assignment.instance;
  }
  assignment.name =
      chosen.size() == 1 ? chosen.front()->name() : fmt::format("GPUs {}", fmt::join(assignment.gpus, ", "));
  if (!sets_mask) return assignment;
  for (const auto& [name, value] : mask_for(vendor, masked)) assignment.environment[name] = value;
  return assignment;
}

}  // namespace gpuvane
