#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "importers/prometheus/api.h"
#include "importers/prometheus/host_names.h"
#include "importers/prometheus/load_units.h"
#include "model/fleet.h"
#include "model/gpu_selection.h"

namespace gpuvane::prometheus {

// A regular expression that matches the names of the DCGM metrics for these fields, and gpuvane_device_info.
std::string dcgm_names_for(const FieldSet& fields);
// A regular expression that matches the names of gpuvane's own metrics, which tell what DCGM's cannot.
std::string own_names(bool with_users);

// Whether the series has the labels that tell which GPU it is about.
bool names_a_gpu(const LabelledSeries& series);

// What the series say about one GPU at one time.
struct GpuReading {
  DeviceSample sample;
  GpuAllocation allocation;
};

// By host, index and UUID, which is how a series identifies its GPU.
using GpuKey = std::tuple<std::string, int, std::string>;
using GpuReadings = std::map<GpuKey, GpuReading>;

// Makes the GPU `unresponsive` and its values stale, and forgets who has it.
void mark_silent(GpuReading& gpu, std::string_view why);

// Gathers the selected GPUs into a frame for each host, in the order of their names.
Fleet assemble_fleet(WallTime time, GpuReadings readings, const GpuSelection& selected);

// Turns the series of gpuvane's exporter, or of dcgm-exporter, into the GPUs' readings at one time after another.
class FleetBuilder {
 public:
  // The names must outlive it.
  explicit FleetBuilder(const HostNames& hosts) : hosts_(hosts) {}

  // Replaces the series, as with the next page of a range. Which Xid errors have been seen is remembered.
  void load(std::vector<LabelledSeries> series);

  // The times at which any series has a point, in ascending order.
  std::vector<WallTime> times() const;
  // The GPUs that have a point at exactly this time. Each call must give a later time than the one before.
  GpuReadings at(WallTime time);
  // Every GPU that the series name, without values.
  GpuReadings all_gpus() const;

 private:
  struct SeriesCursor {
    LabelledSeries series;
    std::size_t next = 0;  // the first point that is not yet in the past
  };
  struct GpuState {
    std::shared_ptr<const Device> device;
    std::vector<SeriesCursor> cursors;
    std::optional<std::map<int, double>> xid_counts;  // by Xid code; nothing until the GPU's first reading
    int last_xid = 0;
  };

  static std::optional<GpuReading> read(GpuState& gpu, WallTime time);

  const HostNames& hosts_;
  LoadUnits load_units_;
  std::map<GpuKey, GpuState> gpus_;
};

}  // namespace gpuvane::prometheus
