#include "backends/adreno/adreno.h"

#include "backends/kernel/sensors.h"
#include "backends/rate.h"
#include "backends/uuid.h"
#include "base/units.h"

namespace gpuvane::adreno {
namespace {

using namespace kernel;

constexpr std::string_view kKgslDevice = "sys/class/kgsl/kgsl-3d0";
constexpr Advice kDeniedBySelinux{"Android keeps these files from most apps", "run gpuvane from `adb shell`"};

void identify_msm(const Path& root, const drm::Card& /*card*/, Device& device) {
  device.name = "Qualcomm Adreno";
  device.driver = "msm";
  const auto devfreq = find_devfreq(root, {"gpu"});
  // The file starts with a name such as "qcom,adreno-630.2". More general names follow it, after a NUL.
  const std::string compatible = devfreq ? (*devfreq / "device/of_node/compatible").text() : "";
  if (constexpr std::string_view kPrefix = "qcom,adreno-"; compatible.starts_with(kPrefix)) {
    const std::size_t end = compatible.find_first_of(std::string_view(".\0", 2));
    device.name += ' ' + printable(compatible.substr(kPrefix.size(), end - kPrefix.size()));
  }
}

// The file holds the busy time and the total time of the last window. Both are 0 while the GPU is switched off.
Value read_gpubusy(const Path& file) {
  const auto text = file.read();
  if (!text) return Value::unknown(text.error());
  const auto busy = parse_quantity(trim(*text));
  const auto total = busy ? parse_quantity(busy->unit) : std::nullopt;
  if (!total) return Value::unknown(Status::no_data);
  return Value::known(total->number > 0 ? rounded(clamp_percent(100 * busy->number / total->number)) : 0);
}

}  // namespace

const drm::Driver* driver_for(const Path& root) {
  static const drm::Driver msm{identify_msm, drm::generic_driver.is_integrated, drm::generic_driver.add_sources};
  return (root / kKgslDevice).exists() ? nullptr : &msm;
}

Result<std::vector<FoundDevice>> find_devices(const Platform& platform) {
  const Path root(platform);
  const Path gpu = root / kKgslDevice;
  std::vector<FoundDevice> found;
  if (!gpu.exists()) return found;

  Sources sources(platform);
  sources.add(Field::utilization_percent, (gpu / "gpubusy").shown(), [gpu] { return read_gpubusy(gpu / "gpubusy"); });
  add_file(sources, Field::utilization_percent, gpu / "gpu_busy_percentage", 1, kDeniedBySelinux);
  add_file(sources, Field::clock_mhz, gpu / "gpuclk", kHertzPerMhz, kDeniedBySelinux);
  add_file(sources, Field::max_clock_mhz, gpu / "max_gpuclk", kHertzPerMhz, kDeniedBySelinux);
  add_devfreq(sources, gpu / "devfreq");
  add_file(sources, Field::temperature_c, gpu / "temp", kMilli);
  add_gpu_thermal_zones(sources, root);
  add_host_memory(sources, root);

  const std::string model = printable((gpu / "gpu_model").text());
  const Device device{.uuid = derived_uuid(kKgslDevice),
                      .name = "Qualcomm " + (model.empty() ? "Adreno" : model),
                      .vendor = "qualcomm",
                      .driver = "kgsl",
                      .is_integrated = true};
  found.push_back({device, make_reader(std::move(sources))});
  return found;
}

}  // namespace gpuvane::adreno
