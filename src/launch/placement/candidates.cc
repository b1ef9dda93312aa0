#include "launch/placement/candidates.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "backends/visible_devices.h"
#include "base/units.h"
#include "model/gpu_selection.h"

namespace gpuvane {
namespace {

using Gpus = std::vector<DeviceSample>;

Candidate candidate_for(const DeviceSample& gpu, std::string_view token, std::size_t ordinal) {
  Candidate candidate{.gpu = gpu.index(), .token = std::string(token), .ordinal = static_cast<int>(ordinal)};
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

std::vector<Candidate> unmasked(const Gpus& gpus) {
  std::vector<Candidate> all;
  for (const DeviceSample& gpu : gpus) {
    const std::string& id = gpu.device->runtime_id;
    all.push_back(candidate_for(gpu, id.empty() ? std::to_string(all.size()) : id,
                                parse_integer<std::size_t>(id).value_or(all.size())));
  }
  return all;
}

std::vector<Candidate> cuda_candidates(const Gpus& gpus, bool hides_gpus, const Candidates::Variables& inherited) {
  // CUDA skips a card that it cannot open, and numbers MIG instances its own way. Where an index could therefore mean
  // another card, the mask names cards by UUID.
  bool numbers_mislead = std::ranges::any_of(
      gpus, [](const DeviceSample& gpu) { return gpu.state == DeviceState::lost || !gpu.instances.empty(); });
  std::vector<Candidate> list;
  if (const auto mask = inherited(info(Vendor::nvidia).mask_variable)) {
    const VisibleGpus visible = visible_gpus(*mask, inherited("CUDA_DEVICE_ORDER") == "PCI_BUS_ID", gpus);
    const auto tokens = split(*mask, ',');
    for (const int index : visible.indices) {
      list.push_back(
          candidate_for(*std::ranges::find(gpus, index, &DeviceSample::index), trim(tokens[list.size()]), list.size()));
    }
    numbers_mislead |= !visible.certain;
  } else {
    list = unmasked(gpus);
    numbers_mislead |= hides_gpus;
  }
  for (Candidate& candidate : list) {
    const std::string& uuid = std::ranges::find(gpus, candidate.gpu, &DeviceSample::index)->device->uuid;
    if (numbers_mislead && !uuid.empty() && parse_integer<int>(candidate.token)) candidate.token = uuid;
  }
  return list;
}

std::vector<Candidate> filtered(const std::vector<Candidate>& all, std::string_view mask) {
  std::vector<Candidate> left;
  for (const std::string_view item : split(mask, ',')) {
    const std::string_view entry = trim(item);
    const auto ordinal = parse_integer<int>(entry.substr(0, entry.find('.')));  // Intel's "0.1" is a tile of card 0
    const auto named = std::ranges::find_if(
        all, [&](const Candidate& c) { return ordinal ? c.ordinal == ordinal : c.token == entry; });
    if (named == all.end()) break;
    left.push_back(*named);
    left.back().ordinal = static_cast<int>(left.size()) - 1;
  }
  return left;
}

// The cards that an inherited mask leaves visible. `gpus` are all of one vendor.
std::vector<Candidate> visible_candidates(const Gpus& gpus, bool hides_gpus, const Candidates::Variables& inherited) {
  const VendorInfo& vendor = vendor_of(*gpus.front().device);
  if (vendor.id == Vendor::nvidia) return cuda_candidates(gpus, hides_gpus, inherited);
  std::vector<Candidate> list = unmasked(gpus);
  const char* const variable = vendor.mask_variable;
  const auto mask = variable != nullptr ? inherited(variable) : std::nullopt;
  if (mask) list = filtered(list, *mask);
  if (vendor.id != Vendor::amd) return list;
  // HIP's mask selects among the cards that ROCr's mask has left. HIP falls back on CUDA's variable, but Slurm sets
  // that to the same cards as ROCr's, so it counts only when ROCr's is not set.
  auto second = inherited("HIP_VISIBLE_DEVICES");
  if (!second && !mask) second = inherited("CUDA_VISIBLE_DEVICES");
  return second ? filtered(list, *second) : list;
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
      const auto is_there = [&](const DeviceSample& gpu) {
        return candidate_for(gpu, term, 0).gpu_instance.has_value();
      };
      const auto gpu = std::ranges::find_if(frame.gpus, is_there);
      if (gpu == frame.gpus.end()) return bad_input("--gpus: there is no MIG instance '{}'", printable(term));
      named.push_back(candidate_for(*gpu, term, 0));
      continue;
    }
    const auto indices = GpuSelection::parse(term).and_then([&](const GpuSelection& s) { return s.resolve(devices); });
    if (!indices && request.shell_rule && request.shell_rule->ignores_absent_gpus) continue;
    if (!indices) return bad_input("--gpus: {}", indices.error().message);
    for (const int index : *indices) named.push_back({.gpu = index});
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
  const std::vector<Candidate> visible = visible_candidates(gpus, hides_gpus, inherited);

  Candidates found;
  found.vendor_ = find_vendor(*vendor).id;
  found.masks_ = request.masks;
  found.takes_instances_ = request.masks && request.need.count == 1;
  for (const Candidate& wanted : *named) {
    for (Candidate allowed : visible) {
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
  if (!found.list_.empty()) return found;
  const char* const variable = info(found.vendor_).mask_variable;
  return bad_input(
      "the inherited {} leaves no GPU to choose{}; unset it, or ask for a card that it lists",
      inherited(variable) ? fmt::format("{}='{}'", variable, printable(*inherited(variable))) : "visible-devices mask",
      request.gpus.empty() ? "" : " among " + printable(request.gpus));
}

std::vector<SlotKey> Candidates::keys(std::span<const GpuSlot> slots) const {
  std::vector<SlotKey> keys;
  for (const Candidate& candidate : list_) {
    for (const GpuSlot& slot : slots) {
      if (!candidate.covers(slot) || (slot.is_mig() && !takes_instances_)) continue;
      if (std::ranges::find(keys, slot.key) == keys.end()) keys.push_back(slot.key);
    }
  }
  return keys;
}

Assignment Candidates::assign(std::span<const GpuSlot* const> chosen) const {
  const VendorInfo& vendor = info(vendor_);
  const bool sets_mask = masks_ && vendor.mask_variable != nullptr;
  std::vector<int> gpus;
  std::vector<int> devices;
  std::vector<std::string> tokens;
  for (const GpuSlot* slot : chosen) {
    const Candidate& candidate = *std::ranges::find_if(list_, [&](const Candidate& c) { return c.covers(*slot); });
    devices.push_back(sets_mask ? static_cast<int>(gpus.size()) : candidate.ordinal);
    gpus.push_back(slot->gpu());
    if (slot->is_mig()) {
      tokens.push_back(candidate.instance.empty() ? slot->instances.front().uuid : candidate.instance);
    } else {
      tokens.push_back(candidate.token);
    }
  }
  Assignment assignment{
      .gpus = gpus,
      .devices = devices,
      .instance = chosen.front()->is_mig() ? tokens.front() : "",
      .name = chosen.size() == 1 ? chosen.front()->name() : fmt::format("GPUs {}", fmt::join(gpus, ", "))};

  EnvironmentChanges& environment = assignment.environment;
  for (const EnvironmentSetting& setting : vendor.numbering_settings) environment[setting.name] = setting.value;
  if (!sets_mask) return assignment;
  environment[vendor.mask_variable] = fmt::to_string(fmt::join(tokens, ","));
  for (const char* name : vendor.competing_masks) environment[name].reset();
  return assignment;
}

}  // namespace gpuvane
