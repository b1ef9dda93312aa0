#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "importers/prometheus/api.h"
#include "model/fleet.h"

namespace gpuvane::prometheus {

// A regular expression for the names of DCGM's metrics that give these fields, and gpuvane_device_info.
std::string dcgm_names_for(const FieldSet& fields);

// The same for those of gpuvane's own metrics that add to them.
std::string own_names();

// Whether it has the labels that tell which GPU it is about.
bool names_a_gpu(const Series& series);

// Takes away all that is known of its present.
void mark_silent(FleetGpu& gpu, std::string_view why);

// Turns the series of gpuvane's exporter or of dcgm-exporter into the fleet at one time after another.
class FleetBuilder {
 public:
  // Replaces the series. What has been learnt of Xid errors carries over.
  void load(std::vector<Series> series);

  // At which the series have points, in order.
  std::vector<WallTime> times() const;

  // The GPUs that have a point at just this time. Times must ascend.
  Fleet at(WallTime time);

  // Every GPU of the series, without readings.
  Fleet roster() const;

 private:
  struct Track {
    Series series;
    std::size_t next = 0;
  };
  struct Gpu {
    FleetGpu blank;
    std::vector<Track> tracks;
    std::optional<std::map<int, double>> xid_counts;  // by code, once it has been seen
    int last_xid = 0;
  };

  static std::optional<FleetGpu> read(Gpu& gpu, WallTime time);

  std::map<FleetGpu::Key, Gpu> gpus_;
};

}  // namespace gpuvane::prometheus
