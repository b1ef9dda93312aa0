#include "backends/jetson/jetson.h"

#include <algorithm>

#include "backends/kernel/sensors.h"
#include "backends/rate.h"
#include "backends/uuid.h"
#include "base/text.h"
#include "model/vendor.h"

namespace gpuvane::jetson {
namespace {

using namespace kernel;

std::optional<Path> find_load(const Path& root, const std::optional<Path>& devfreq) {
  std::vector candidates{root / "sys/devices/platform/gpu.0/load", root / "sys/devices/gpu.0/load"};
  if (devfreq) candidates.push_back(*devfreq / "device/load");
  const auto found = std::ranges::find_if(candidates, &Path::exists);
  return found != candidates.end() ? std::optional(*found) : std::nullopt;
}

// A power rail is named after everything that it feeds, as in VDD_GPU_SOC or VDD_CPU_GPU_CV. The reading is exact only
// if the GPU is alone on its rail.
void add_power_rail(const Path& root, Sources& sources) {
  for (const Path& monitor : (root / "sys/class/hwmon").children()) {
    if ((monitor / "name").text() != "ina3221") continue;
    for (int channel = 1; channel <= 3; ++channel) {
      const std::string rail = (monitor / fmt::format("in{}_label", channel)).text();
      if (rail.find("GPU") == std::string::npos) continue;
      const Path volts = monitor / fmt::format("in{}_input", channel);
      const Path amperes = monitor / fmt::format("curr{}_input", channel);
      const Status status = rail == "GPU" || rail == "VDD_GPU" ? Status::ok : Status::estimated;
      sources.add(Field::power_w, amperes.shown(), [=]() -> Reading {
        const Value current = amperes.number(kMilli);
        if (!current.number()) return current;
        const Value watts = transformed(volts.number(kMilli), [&](double v) { return rounded(v * *current.number()); });
        return {marked(watts, status), {.reason = "the rail feeds other parts of the chip too"}};
      });
    }
  }
}

// Reads sysfs first. It then asks NVML for the fields that sysfs lacks, and for the processes.
class JoinedReader final : public DeviceReader {
 public:
  JoinedReader(Sources sources, std::unique_ptr<DeviceReader> nvml)
      : sources_(std::move(sources)), nvml_(std::move(nvml)) {}

  ReadResult attach() override { return {}; }
  void identify(Device& /*device*/) override {}
  DeviceDetails read_details() override { return nvml_->read_details(); }

  ReadResult read(const Query& query, DeviceSample& sample) override {
    sources_.read(query, sample);
    Query rest = query;
    for (const Field field : query.fields) {
      if (sample.metrics[field].status() != Status::not_supported) rest.fields.erase(field);
    }
    DeviceSample theirs;
    if (!nvml_->read(rest, theirs)) return {};
    for (const Field field : rest.fields) sample.metrics.set(field, theirs.metrics[field]);
    sample.process_status = theirs.process_status;
    sample.processes = std::move(theirs.processes);
    sample.xids = std::move(theirs.xids);
    std::erase_if(sample.provenance,
                  [&](const Provenance& ours) { return !ours.field || rest.fields.contains(*ours.field); });
    std::ranges::move(theirs.provenance, std::back_inserter(sample.provenance));
    return {};
  }

 private:
  Sources sources_;
  std::unique_ptr<DeviceReader> nvml_;
};

}  // namespace

Result<std::vector<FoundDevice>> add_to(Result<std::vector<FoundDevice>> nvml, const Platform& platform) {
  const Path root(platform);
  const auto devfreq = find_devfreq(root, {"gpu", "gp10b", "gv11b", "ga10b", "gb10b", "gpu-gpc-0"});
  const auto load = find_load(root, devfreq);
  // Either this is not a Jetson, or it is a Thor, which has no load file and is read through NVML alone.
  if (!load) return nvml;

  Sources sources(platform);
  add_file(sources, Field::utilization_percent, *load, /*per_unit=*/10);
  if (devfreq) add_devfreq(sources, *devfreq);
  add_gpu_thermal_zones(sources, root);
  add_power_rail(root, sources);
  add_host_memory(sources, root);

  std::vector<FoundDevice> devices = nvml ? std::move(*nvml) : std::vector<FoundDevice>();
  for (FoundDevice& listed : devices) {
    if (!listed.reader->attach()) continue;
    listed.reader->identify(listed.device);
    if (!listed.device.is_integrated) continue;
    if (listed.device.uuid.empty()) listed.device.uuid = derived_uuid("tegra");
    listed.reader = std::make_unique<JoinedReader>(std::move(sources), std::move(listed.reader));
    return devices;
  }
  const std::string model = (root / "proc/device-tree/model").text();
  const Device device{.uuid = derived_uuid("tegra"),
                      .name = model.empty() ? "NVIDIA Jetson" : printable(model.substr(0, model.find('\0'))),
                      .vendor = std::string(info(Vendor::nvidia).name),
                      .driver = "nvgpu",
                      .is_integrated = true};
  devices.push_back({device, make_reader(std::move(sources))});
  return devices;
}

}  // namespace gpuvane::jetson
