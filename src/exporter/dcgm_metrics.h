#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "dcgm/translator.h"
#include "exporter/peak_tracker.h"
#include "exporter/settings.h"

namespace gpuvane::exporter {

// Writes the metrics that dcgm-exporter would, with its labels in its order and its spelling of numbers.
class DcgmMetrics {
 public:
  // The settings must outlive it.
  DcgmMetrics(const ExportSettings& settings, std::span<const int> gpus);

  // Adds the fields that the counters need to `query`.
  void ask_for(Query& query) const;

  // The metrics that some GPU's driver refuses to this user.
  std::vector<std::string> refused_in(const Frame& frame) const;

  // `events` has one element for each of the frame's GPUs, in the same order.
  void append_to(std::string& page, const Frame& frame, std::span<const IntervalEvents> events);

 private:
  void add_samples(std::span<Family> families, const DeviceSample& gpu, const Instance* instance,
                   std::optional<int> last_xid);
  Labels identify(const DeviceSample& gpu, const Instance* instance);

  const ExportSettings& settings_;
  std::map<int, std::vector<dcgm::Translator>> translators_;  // for each GPU, one for each counter
};

}  // namespace gpuvane::exporter
