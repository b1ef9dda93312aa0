#include "backends/intel/driver.h"

#include <algorithm>

#include "backends/intel/counters.h"
#include "backends/intel/gt.h"
#include "backends/intel/vram.h"
#include "backends/kernel/sensors.h"
#include "backends/rate.h"
#include "model/engine_classes.h"

namespace gpuvane::intel {
namespace {

using namespace kernel;

constexpr Advice kNeedsNewerKernel{"the kernel is too old to report it, or the card has no such sensor",
                                   "upgrade to Linux 6.16 or later"};

// An integrated GPU is always at PCI address 00:02.0, and its virtual functions are at 00:02.1 and up.
bool is_on_the_processor(const drm::Card& card) { return card.pci.starts_with("0000:00:02."); }

bool is_intel(const drm::Card& card) { return card.driver == "i915" || card.driver == "xe"; }

// Level Zero counts only the PCI functions whose render node it can open.
int count_usable_functions(const Path& root, const drm::Card& card) {
  const auto is_usable = [&](const std::string& node) {
    return node.starts_with("renderD") && (root / "dev/dri" / node).may_read_and_write();
  };
  return static_cast<int>(std::ranges::count_if(card.nodes, is_usable) +
                          std::ranges::count_if(card.virtual_nodes, is_usable));
}

int count_tiles(const drm::Card& card) {
  // i915 lists GTs instead of tiles. The second GT of an integrated GPU is its media unit, and not a tile.
  const auto tiles = card.driver == "xe" ? card.device.numbered("tile") : (card.folder / "gt").numbered("gt");
  return is_on_the_processor(card) ? 1 : std::max(static_cast<int>(tiles.size()), 1);
}

void identify_intel(const Path& root, const drm::Card& card, Device& device) {
  device.is_integrated = is_on_the_processor(card);
  const int usable = count_usable_functions(root, card);
  // If no card at all can be opened, the nodes tell nothing about which are meant for us.
  const auto is_usable = [&](const drm::Card& other) {
    return is_intel(other) && count_usable_functions(root, other) > 0;
  };
  device.runtime = {.is_withheld = usable == 0 && std::ranges::any_of(drm::list_cards(root), is_usable),
                    .tiles = count_tiles(card),
                    .functions = usable > 0 ? usable : 1 + static_cast<int>(card.virtual_functions.size())};
}

// If the GPU is awake although no process that we can see has ever reported engine time, then the work is someone
// else's, such as a virtual machine's, or the kernel does not count it. The engines' load is then unknown, and not 0.
Reading engine_load(drm::ClientMeter& clients, Field engines, const Reading& awake) {
  const Reading load =
      clients.busiest([&](std::string_view engine) { return drm::field_of_engine(engine) == engines; });
  if (!load.value.number() || clients.usage().has_ever_counted) return load;
  if (awake.is_pending) return awake;
  if (awake.value.number().value_or(0) <= drm::kIdlePercent) return load;
  return {Value::unknown(Status::no_data),
          {"the GPU is awake, but no process that we can see reports engine time", kAllowPerf}};
}

// Adds the fallbacks for when perf's counters cannot be used. Call it after add_perf_sources().
void add_utilization(const drm::Context& context, Sources& sources, const Sources::Read& awake) {
  const auto from_clients = [clients = context.clients] {
    Reading reading = clients->busiest();
    if (reading.value.status() == Status::partial) reading.advice.remedy = kAllowPerf;
    return reading;
  };
  // With GuC scheduling before Linux 6.5, fdinfo has the counters but they stay at 0. So fdinfo is preferred to the
  // time awake only once some counter has moved.
  sources.add(Field::utilization_percent, std::string(drm::kFdinfoSource),
              [clients = context.clients, from_clients, awake]() -> Reading {
                awake();  // keeps this rate current, since it takes over when the last client exits
                return clients->usage().has_ever_counted ? from_clients() : Value::unknown(Status::not_supported);
              });
  sources.add(Field::utilization_percent, "time awake", [awake] {
    Reading reading = awake();
    if (!reading.value.number()) return reading;
    return Reading(marked(reading.value, Status::estimated),
                   {"no process that we can see reports engine time, and time awake is an upper bound", kAllowPerf});
  });
  sources.add(Field::utilization_percent, std::string(drm::kFdinfoSource), from_clients);
  for (const EngineClass& engines : kEngineClasses) {
    sources.add(
        engines.busy, std::string(drm::kFdinfoSource),
        [clients = context.clients, field = engines.busy, awake] { return engine_load(*clients, field, awake()); });
  }
}

void add_card_energy(const Hwmon& hwmon, Sources& sources, const Clock& clock) {
  // energy1 is the whole card's counter and energy2 the package's. On some cards only the second one runs.
  for (const Path& file : {hwmon / "energy1_input", hwmon / "energy2_input"}) {
    const Sources::Read joules = [file]() -> Reading {
      const Value energy = file.number(kMicro);
      if (energy.number() == 0) return Value::unknown(Status::not_supported);
      return {energy, energy.status() == Status::not_supported ? kNeedsNewerKernel : Advice()};
    };
    sources.add(Field::energy_j, file.shown(), joules);
    sources.add(Field::power_w, file.shown(),
                [watts = converted(rate_of(clock, joules), std::identity())]() -> Reading {
                  const Reading reading = watts();
                  if (reading.value.number() != 0) return reading;
                  return {Value::unknown(Status::no_data), {.reason = "the energy counter stands still"}};
                });
  }
}

void add_card_sensors(const drm::Context& context, Sources& sources) {
  const Hwmon hwmon = Hwmon::of(context.card.device);
  add_card_energy(hwmon, sources, *context.platform.clock);
  for (const std::string_view name : {"power1_max", "power1_cap", "power2_max", "power2_cap"}) {
    sources.add(Field::power_limit_w, (hwmon / name).shown(), [file = hwmon / name] {
      const Value limit = file.number(kMicro);
      return limit.number() == 0 ? Value::unknown(Status::not_supported) : limit;  // 0 means that the limit is disabled
    });
  }
  hwmon.add_labelled(sources, Field::temperature_c, "temp", "pkg", kMilli);
  add_file(sources, Field::temperature_c, hwmon / "temp1_input", kMilli, kNeedsNewerKernel);
  hwmon.add_labelled(sources, Field::memory_temperature_c, "temp", "vram", kMilli);
  hwmon.add_fans(sources, kNeedsNewerKernel);
}

// Adds the powercap files as a fallback for perf's energy counters. Usually only root may read them.
void add_powercap(const drm::Context& context, Sources& sources) {
  for (const Path& zone : (context.root / "sys/class/powercap").children()) {
    const std::string name = zone.name().starts_with("intel-rapl:0") ? (zone / "name").text() : "";
    if (name != "uncore" && name != "package-0") continue;
    const auto joules = number_in(zone / "energy_uj", kMicro, {"only root may read it", kAllowPerf});
    const auto wraps_at = (zone / "max_energy_range_uj").number(kMicro).number();
    sources.add(name == "uncore" ? Field::power_w : Field::package_power_w, (zone / "energy_uj").shown(),
                converted(rate_of(*context.platform.clock, joules, wraps_at), std::identity()));
  }
}

void add_package_temperature(const Path& root, Sources& sources) {
  const auto cores = Hwmon::find(root, "coretemp");
  const auto package = cores ? cores->input("temp", "Package id 0") : std::nullopt;
  if (!package) return;
  sources.add(Field::temperature_c, package->shown(), [file = *package] {
    return Reading(marked(file.number(kMilli), Status::estimated),
                   {.reason = "the GPU has no sensor of its own, and this is the processor's"});
  });
}

void add_intel_sources(drm::Context& context, Sources& sources) {
  add_perf_sources(context, sources);
  add_utilization(context, sources, add_gt_sources(context, sources));
  if (context.is_integrated) {
    add_host_memory(sources, context.root);
    add_powercap(context, sources);
    add_package_temperature(context.root, sources);
  } else {
    add_vram_sources(context, sources);
    add_card_sensors(context, sources);
  }
}

}  // namespace

const drm::Driver driver{identify_intel, is_on_the_processor, add_intel_sources};

}  // namespace gpuvane::intel
