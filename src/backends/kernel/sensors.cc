#include "backends/kernel/sensors.h"

#include <algorithm>
#include <cmath>

#include "backends/rate.h"
#include "base/text.h"
#include "host/procfs.h"

namespace gpuvane::kernel {
namespace {

constexpr int kMostChannels = 8;

// Gives the highest number in any of the files. Unlike highest_of(), it skips a sensor that does not answer.
Sources::Read highest_answer(std::vector<Path> files, double per_unit, Advice if_missing) {
  return [files = std::move(files), per_unit, if_missing] {
    Reading best(Value::unknown(Status::not_supported), if_missing);
    for (const Path& file : files) {
      const Value value = file.number(per_unit);
      if (!best.value.number() || value.number() > best.value.number()) best = value;
    }
    return best;
  };
}

}  // namespace

Sources::Read number_in(const Path& file, double per_unit, Advice if_missing) {
  return [=] {
    const Value value = file.number(per_unit);
    const bool is_missing = value.status() == Status::not_supported || value.status() == Status::no_permission;
    return Reading(value, is_missing ? if_missing : Advice());
  };
}

void add_file(Sources& sources, Field field, const Path& file, double per_unit, Advice if_missing) {
  sources.add(field, file.shown(), number_in(file, per_unit, if_missing));
}

Hwmon Hwmon::of(const Path& device) {
  const auto folders = (device / "hwmon").numbered("hwmon");
  return Hwmon(folders.empty() ? device / "hwmon/hwmon*" : folders.front());
}

std::optional<Hwmon> Hwmon::find(const Path& root, std::string_view name) {
  for (const Path& folder : (root / "sys/class/hwmon").children()) {
    if ((folder / "name").text() == name) return Hwmon(folder);
  }
  return std::nullopt;
}

std::optional<Path> Hwmon::input(std::string_view kind, std::string_view label) const {
  for (int channel = 0; channel <= kMostChannels; ++channel) {
    if ((folder_ / fmt::format("{}{}_label", kind, channel)).text() == label) {
      return folder_ / fmt::format("{}{}_input", kind, channel);
    }
  }
  return std::nullopt;
}

void Hwmon::add_labelled(Sources& sources, Field field, std::string_view kind, std::string_view label,
                         double per_unit) const {
  if (const auto file = input(kind, label)) add_file(sources, field, *file, per_unit);
}

void Hwmon::add_fans(Sources& sources, Advice if_missing) const {
  // A connector without a fan reads 0 and can have any number, so all are read and the fastest is reported.
  std::vector<Path> fans;
  for (int channel = 1; channel <= kMostChannels; ++channel) {
    if (Path fan = folder_ / fmt::format("fan{}_input", channel); fan.exists()) fans.push_back(std::move(fan));
  }
  const Sources::Read rpm = highest_answer(std::move(fans), 1, if_missing);
  sources.add(Field::fan_rpm, (folder_ / "fan*_input").shown(), rpm);

  const Path duty = folder_ / "pwm1";
  if (!duty.exists()) return;
  const double full = std::max((folder_ / "pwm1_max").number().number().value_or(255), 1.0);
  const auto percent = converted(number_in(duty), [full](double level) { return 100 * level / full; });
  sources.add(Field::fan_percent, duty.shown(), [percent, rpm]() -> Reading {
    const Reading reading = percent();
    if (reading.value.number() != 0 || rpm().value.number().value_or(0) == 0) return reading;
    return {Value::unknown(Status::no_data), {.reason = "the driver says 0% although the fan turns"}};
  });
}

std::optional<Path> find_devfreq(const Path& root, std::initializer_list<std::string_view> names) {
  for (const Path& device : (root / "sys/class/devfreq").children()) {
    const std::string_view name = device.name().substr(device.name().find('.') + 1);
    if (std::ranges::find(names, name) != names.end()) return device;
  }
  return std::nullopt;
}

void add_devfreq(Sources& sources, const Path& devfreq) {
  add_file(sources, Field::clock_mhz, devfreq / "cur_freq", kHertzPerMhz);
  add_file(sources, Field::max_clock_mhz, devfreq / "max_freq", kHertzPerMhz);
}

void add_gpu_thermal_zones(Sources& sources, const Path& root) {
  std::vector<Path> zones;
  for (const Path& zone : (root / "sys/class/thermal").numbered("thermal_zone")) {
    if (lower_case((zone / "type").text()).starts_with("gpu")) zones.push_back(zone / "temp");
  }
  const std::string name = zones.size() == 1 ? zones.front().shown() : "/sys/class/thermal, zones named gpu*";
  sources.add(Field::temperature_c, name, [read = highest_answer(std::move(zones), kMilli, {})]() -> Reading {
    const Reading reading = read();
    // A Jetson's zone says -256 °C while the GPU is switched off.
    return reading.value.number().value_or(0) < -100 ? Value::unknown(Status::no_data) : reading;
  });
}

void add_host_memory(Sources& sources, const Path& root) {
  const Path meminfo = root / "proc/meminfo";
  const auto part = [meminfo](double (*select)(const HostMemory&)) {
    return [meminfo, select]() -> Reading {
      const auto memory = parse_meminfo(meminfo.text());
      if (!memory) return Value::unknown(Status::not_supported);
      return {Value::known(std::round(select(*memory)), Status::shared), {.reason = "the GPU uses the host's memory"}};
    };
  };
  add_memory(sources, meminfo.shown(), part([](const HostMemory& host) { return host.total_mib - host.available_mib; }),
             part([](const HostMemory& host) { return host.total_mib; }));
}

}  // namespace gpuvane::kernel
