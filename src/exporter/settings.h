#pragma once

#include <string>
#include <vector>

#include "exporter/counters.h"
#include "exporter/exposition.h"
#include "model/frame.h"

namespace gpuvane::exporter {

struct ExportSettings {
  std::vector<Counter> counters;
  Duration interval = 30s;
  Duration peak_interval = 250ms;
  Duration peak_window{};  // a memory peak is reported for this long, and in at least one collection

  Labels host;  // the host's label, or nothing with --no-hostname
  std::string_view uuid_label = "UUID";
  bool hyphenates_model = false;
  bool splits_mig = true;     // export DCGM's metrics for each of a card's instances, if it has any
  std::string job_directory;  // empty unless --hpc-job-mapping-dir is given
  bool by_user = false;
  bool by_job = false;

  // The labels that every series of this GPU begins with.
  Labels name_gpu(const Device& device) const {
    return Labels().with("gpu", std::to_string(device.index)).with(uuid_label, device.uuid);
  }

  // Values older than this are not served. It allows for one late collection, and for a wait on a slow GPU.
  Duration max_age() const { return 2 * interval + 5s; }
};

}  // namespace gpuvane::exporter
