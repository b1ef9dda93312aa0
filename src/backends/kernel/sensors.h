#pragma once

// Sources in the parts of sysfs that all drivers share: hwmon, devfreq, thermal zones and the host's memory.

#include <optional>
#include <string_view>

#include "backends/kernel/path.h"
#include "backends/sources.h"

namespace gpuvane::kernel {

// These are divisors that convert the units of sysfs to gpuvane's.
inline constexpr double kMilli = 1e3;
inline constexpr double kMicro = 1e6;
inline constexpr double kHertzPerMhz = 1e6;

Sources::Read number_in(const Path& file, double per_unit = 1, Advice if_missing = {});
void add_file(Sources& sources, Field field, const Path& file, double per_unit = 1, Advice if_missing = {});

// A device's hwmon folder. The folder's number can change between boots, and so can the number of each sensor, so
// sensors are best found by their labels.
class Hwmon {
 public:
  explicit Hwmon(Path folder) : folder_(std::move(folder)) {}
  static Hwmon of(const Path& device);

  // Finds a hwmon folder anywhere on the machine by the content of its `name` file.
  static std::optional<Hwmon> find(const Path& root, std::string_view name);

  Path operator/(std::string_view file) const { return folder_ / file; }

  // ("temp", "junction") gives temp2_input if temp2_label says "junction".
  std::optional<Path> input(std::string_view kind, std::string_view label) const;

  // Adds the sensor that has this label as a source of `field`. Does nothing if there is no such sensor.
  void add_labelled(Sources& sources, Field field, std::string_view kind, std::string_view label,
                    double per_unit) const;

  void add_fans(Sources& sources, Advice if_missing = {}) const;

 private:
  Path folder_;
};

// Finds the first devfreq device that has one of `names`. An address before the name, as in "5000000.gpu", is ignored.
std::optional<Path> find_devfreq(const Path& root, std::initializer_list<std::string_view> names);
void add_devfreq(Sources& sources, const Path& devfreq);

// Adds a source of the temperature: the hottest of the thermal zones whose type starts with "gpu".
void add_gpu_thermal_zones(Sources& sources, const Path& root);

// Reports the host's memory as the GPU's, marked `shared`, for a GPU that has no memory of its own.
void add_host_memory(Sources& sources, const Path& root);

}  // namespace gpuvane::kernel
