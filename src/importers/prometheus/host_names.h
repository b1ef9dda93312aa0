#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>

#include "importers/prometheus/api.h"

namespace gpuvane::prometheus {

// Names the host that a series is about, which is usually its Hostname label.
//
// Several exporters can give one name. They may see the same machine, as when a pod has restarted at another address,
// or different ones, as when all are called "localhost". They are kept apart, each as "name (instance)", if two of them
// have different cards under one index, or give one index at the same time.
class HostNames {
 public:
  void compare_cards(std::span<const LabelledSeries> series);
  // The points must have the times at which the exporters were up, which those of last_over_time() do not.
  void compare_times(std::span<const LabelledSeries> series);

  // Whether several exporters still pass for one, having the same cards.
  bool merges_exporters() const;

  std::string host_of(const LabelledSeries& series) const;

 private:
  // What one exporter has said about one index. It can be several cards, if one has been replaced.
  struct Cards {
    std::set<std::string> uuids;
    std::set<std::string> models;

    bool differ_from(const Cards& other) const;
  };

  // By the host's label and the GPU's index, and then by the exporter's instance label.
  std::map<std::pair<std::string, std::string>, std::map<std::string, Cards>> cards_;
  std::set<std::string> shared_names_;
};

}  // namespace gpuvane::prometheus
