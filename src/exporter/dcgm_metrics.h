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
  DcgmMetrics(const Settings& settings, std::span<const int> gpus);

  void ask_for(Query& query) const;

  // The metrics that some GPU's driver refuses to this user.
  std::vector<std::string> refused_in(const Frame& frame) const;

  // `happenings` are in the order of the frame's GPUs.
  void append_to(std::string& page, const Frame& frame, std::span<const IntervalEvents> events);

 private:
  void add_samples(std::span<Family> families, const DeviceSample& gpu, const Instance* instance,
                   std::optional<int> last_xid);
  Labels identify(const DeviceSample& gpu, const Instance* instance);

  const Settings& settings_;
  std::map<int, std::vector<dcgm::Translator>> translators_;  // by GPU, then like the counters
};

}  // namespace gpuvane::exporter
