#pragma once

#include <string>
#include <vector>

#include "exporter/counters.h"
#include "exporter/exposition.h"
#include "model/frame.h"

namespace gpuvane::exporter {

struct Settings {
  std::vector<Counter> counters;
  Duration interval = 30s;
  Duration peak_interval = 250ms;
  Duration peak_window{};  // a peak is reported for this long, and at least once

  Labels host;  // none, or one
  std::string_view uuid_label = "UUID";
  bool hyphenates_model = false;
  bool splits_mig = true;     // DCGM's metrics are of a card's instances, if it has any
  std::string job_directory;  // none if empty
  bool by_user = false;
  bool by_job = false;

  // What all of a GPU's labels begin with.
  Labels name_gpu(const Device& device) const {
    return Labels().with("gpu", std::to_string(device.index)).with(uuid_label, device.uuid);
  }

  // Values older than this are not served. A collection may be late, and may wait for a GPU.
  Duration shelf_life() const { return 2 * interval + 5s; }
};

}  // namespace gpuvane::exporter
