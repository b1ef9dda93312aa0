#pragma once

// The exporter serves dcgm-exporter's metrics (dcgm_metrics.h) and gpuvane's own (own_metrics.h) in Prometheus's text
// format.
//
// A scrape never reads a GPU. The collector samples on threads of its own, and formats the page once for each
// collection, so any number of scrapers cost the driver nothing, and a hanging GPU cannot stall them. Between
// collections, quick samples of memory and Xid errors go to a PeakTracker. delivery.h sends the page over HTTP or
// writes it to a file.

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "engine/threads/reservation_poller.h"
#include "engine/watch.h"
#include "exporter/dcgm_metrics.h"

namespace gpuvane::exporter {

// The text of all metrics. The ages are a separate part because they change with every scrape.
struct MetricsPage {
  std::shared_ptr<const std::string> values;  // written once for each collection; null if none is fresh
  std::string ages;                           // how long ago each GPU last answered

  std::string text() const { return (values ? *values : "") + ages; }
};

// Samples the GPUs on threads of its own, and keeps the latest page ready.
class MetricsCollector {
 public:
  // The engine must outlive it. `on_collection` runs on a sampling thread, and may be empty.
  MetricsCollector(Engine& engine, const std::vector<int>& gpus, ExportSettings settings,
                   LedgerViewReader read_ledger_view, std::function<void(const MetricsPage&)> on_collection);

  void wait_for_first_collection() { collections_.wait_for_first_frame(); }

  // The metrics that the first collection left out for lack of permission.
  std::vector<std::string> refused() const;

  // Thread-safe, and never waits for a GPU.
  MetricsPage page() const;

 private:
  struct LastAnswer {
    Labels gpu;
    SteadyTime time;
  };

  WatchOptions plan_quick_samples(const std::vector<int>& gpus);
  WatchOptions plan_collections(const std::vector<int>& gpus);
  void collect(const Frame& frame);

  const Clock& clock_;
  const ExportSettings settings_;
  std::function<void(const MetricsPage&)> on_collection_;
  DcgmMetrics dcgm_;
  PeakTracker peak_tracker_;
  ReservationPoller reservations_;

  mutable std::mutex mutex_;
  std::shared_ptr<const std::string> values_;
  SteadyTime collected_;
  std::vector<std::string> refused_;
  std::map<int, LastAnswer> last_answers_;

  // These are declared last, so that their threads start after, and stop before, everything that they use.
  Watch quick_samples_;
  Watch collections_;
};

}  // namespace gpuvane::exporter
