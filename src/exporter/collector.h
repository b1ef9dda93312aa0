#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "engine/threads/reservation_poller.h"
#include "engine/watch.h"
#include "exporter/dcgm_metrics.h"

namespace gpuvane::exporter {

// All metrics, in two parts.
struct Page {
  std::shared_ptr<const std::string> values;  // written once for each collection; null if none is fresh
  std::string ages;                           // as of now

  std::string text() const { return (values ? *values : "") + ages; }
};

// Samples the GPUs on threads of its own, and keeps the latest page ready.
class Collector {
 public:
  // The engine must outlive it. `on_collection` runs on a sampling thread, and may be empty.
  Collector(Engine& engine, const std::vector<int>& gpus, Settings settings, LedgerViewReader read_ledger_view,
            std::function<void(const Page&)> on_collection);

  void wait_for_first_collection() { collections_.wait_for_first_frame(); }

  // The metrics that the first collection left out for lack of permission.
  std::vector<std::string> refused() const;

  // Thread-safe, and never waits for a GPU.
  Page page() const;

 private:
  struct Answer {
    Labels gpu;
    SteadyTime time;
  };

  WatchOptions plan_quick_samples(const std::vector<int>& gpus);
  WatchOptions plan_collections(const std::vector<int>& gpus);
  void collect(const Frame& frame);

  const Clock& clock_;
  const Settings settings_;
  std::function<void(const Page&)> on_collection_;
  DcgmMetrics dcgm_;
  PeakTracker peak_tracker_;
  ReservationPoller desk_;

  mutable std::mutex mutex_;
  std::shared_ptr<const std::string> values_;
  SteadyTime collected_;
  std::vector<std::string> refused_;
  std::map<int, Answer> last_answers_;

  // Last, so that they start after and stop before everything that they use.
  Watch quick_samples_;
  Watch collections_;
};

}  // namespace gpuvane::exporter
