#include "exporter/collector.h"

#include "exporter/own_metrics.h"

namespace gpuvane::exporter {

MetricsCollector::MetricsCollector(Engine& engine, const std::vector<int>& gpus, ExportSettings settings,
                                   LedgerViewReader read_ledger_view,
                                   std::function<void(const MetricsPage&)> on_collection)
    : clock_(engine.clock()),
      settings_(std::move(settings)),
      on_collection_(std::move(on_collection)),
      dcgm_(settings_, gpus),
      peak_tracker_(settings_.peak_window),
      reservations_(std::move(read_ledger_view)),
      quick_samples_(engine, plan_quick_samples(gpus)),
      collections_(engine, plan_collections(gpus)) {}

WatchOptions MetricsCollector::plan_quick_samples(const std::vector<int>& gpus) {
  const auto on_frame = [this](const Frame& frame) {
    peak_tracker_.add(frame);
    return true;
  };
  return {.gpus = gpus,
          .query = {.fields = PeakTracker::kFields},
          .period = std::min(settings_.peak_interval, settings_.interval),
          .on_frame = on_frame};
}

WatchOptions MetricsCollector::plan_collections(const std::vector<int>& gpus) {
  Query query = own_metrics_query();
  dcgm_.ask_for(query);
  const auto on_frame = [this](const Frame& frame) {
    collect(frame);
    if (on_collection_) on_collection_(page());
    return true;
  };
  return {.gpus = gpus, .query = query, .period = settings_.interval, .on_frame = on_frame};
}

void MetricsCollector::collect(const Frame& frame) {
  const SteadyTime now = clock_.steady();
  reservations_.refresh(frame, clock_, /*moment=*/500ms);
  std::vector<IntervalEvents> events;
  events.reserve(frame.gpus.size());
  for (const DeviceSample& gpu : frame.gpus) events.push_back(peak_tracker_.collect(gpu, now));
  std::string values;
  dcgm_.append_to(values, frame, events);
  append_own_metrics(values, settings_, frame, events, *reservations_.latest());

  const std::lock_guard lock(mutex_);
  if (!values_) refused_ = dcgm_.refused_in(frame);
  values_ = std::make_shared<const std::string>(std::move(values));
  collected_ = now;
  for (const DeviceSample& gpu : frame.gpus) {
    // The age of a GPU that has never answered counts from the first collection.
    const bool has_answered = (gpu.state == DeviceState::ok && gpu.error.empty()) || gpu.state == DeviceState::asleep;
    if (has_answered || !last_answers_.contains(gpu.index()))
      last_answers_[gpu.index()] = {settings_.name_gpu(*gpu.device).with(settings_.host), now};
  }
}

std::vector<std::string> MetricsCollector::refused() const {
  const std::lock_guard lock(mutex_);
  return refused_;
}

MetricsPage MetricsCollector::page() const {
  const std::lock_guard lock(mutex_);
  const SteadyTime now = clock_.steady();
  MetricsPage page{.values = now - collected_ <= settings_.max_age() ? values_ : nullptr};
  Family ages("gpuvane_data_age_seconds", "gauge", "Time since the GPU last answered a collection.");
  for (const auto& [index, answer] : last_answers_) ages.add(answer.gpu, to_seconds(now - answer.time));
  ages.append_to(page.ages);
  return page;
}

}  // namespace gpuvane::exporter
