#include "backends/drm/driver.h"
#include "backends/kernel/sensors.h"

namespace gpuvane::drm {
namespace {

using namespace kernel;

bool shares_host_memory(const Card& card) {
  return card.pci.empty() || card.driver == "intel_vpu" || card.driver.starts_with("amdxdna");
}

void add_utilization(const Context& context, Sources& sources) {
  sources.add(Field::utilization_percent, std::string(kFdinfoSource),
              [clients = context.clients, profiling = context.card.device / "profiling"]() -> Reading {
                // With this switch off, panfrost and panthor count nothing, and some versions print zeros.
                if (profiling.text() != "0") return clients->busiest();
                return {Value::unknown(Status::no_data),
                        {"the driver's profiling is switched off",
                         "as root, write 1 (panfrost) or 3 (panthor) to the device's `profiling` file in sysfs"}};
              });
}

void add_generic_sources(Context& context, Sources& sources) {
  add_utilization(context, sources);
  add_engine_loads(sources, context.clients);

  const Hwmon hwmon = Hwmon::of(context.card.device);
  add_file(sources, Field::temperature_c, hwmon / "temp1_input", kMilli);
  add_file(sources, Field::power_w, hwmon / "power1_input", kMicro);
  add_file(sources, Field::clock_mhz, hwmon / "freq1_input", kHertzPerMhz);
  hwmon.add_fans(sources);
  for (const Path& devfreq : (context.card.device / "devfreq").children()) add_devfreq(sources, devfreq);
  if (context.card.pci.empty() && !context.card.is_accelerator()) {
    // An Adreno's DRM card is the display controller. The GPU's clock belongs to a separate devfreq device.
    if (const auto devfreq = find_devfreq(context.root, {"gpu"})) add_devfreq(sources, *devfreq);
    add_gpu_thermal_zones(sources, context.root);
  }
  if (context.is_integrated) add_host_memory(sources, context.root);
}

}  // namespace

const Driver generic_driver{
    .identify = [](const Path&, const Card&, Device&) {},
    .is_integrated = shares_host_memory,
    .add_sources = add_generic_sources,
};

}  // namespace gpuvane::drm
