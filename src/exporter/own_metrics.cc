#include "exporter/own_metrics.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/units.h"
#include "exporter/job_map.h"
#include "model/health.h"

namespace gpuvane::exporter {
namespace {

constexpr std::array kEngineFields{Field::render_percent, Field::compute_percent,       Field::copy_percent,
                                   Field::video_percent,  Field::video_enhance_percent, Field::encoder_percent,
                                   Field::decoder_percent};

// The most users or jobs that get their own series on one GPU. Those that use less memory are added up as "(others)".
constexpr std::size_t kMostOwners = 16;

std::optional<double> in_bytes(std::optional<double> mib) {
  return mib ? std::optional(std::round(*mib * kBytesPerMib)) : std::nullopt;
}

std::optional<double> as_ratio(std::optional<double> percent) {
  return percent ? std::optional(*percent / 100) : std::nullopt;
}

void add_if_known(std::optional<double>& sum, std::optional<double> part) {
  if (part) sum = sum.value_or(0) + *part;
}

struct OwnerUse {
  std::string owner;
  std::optional<double> mib;
  std::optional<double> percent;
};

// Adds up the GPU's processes by user or by job, whichever `key` names. The owner with the most memory comes first.
std::vector<OwnerUse> use_by(std::string ProcessIdentity::* key, const DeviceSample& gpu) {
  std::map<std::string, OwnerUse> owners;
  for (const Process& process : gpu.processes) {
    const std::string name = process.identity ? (*process.identity).*key : "(unknown)";
    if (name.empty()) continue;
    OwnerUse& use = owners.try_emplace(name, OwnerUse{name}).first->second;
    add_if_known(use.mib, process.metrics.number(Field::memory_used_mib));
    add_if_known(use.percent, process.metrics.number(Field::utilization_percent));
  }
  std::multimap<double, OwnerUse> by_size;
  for (const auto& [name, use] : owners) by_size.emplace(-use.mib.value_or(0), use);

  std::vector<OwnerUse> uses;
  for (const auto& [size, use] : by_size) {
    if (uses.size() <= kMostOwners) uses.push_back({uses.size() < kMostOwners ? use.owner : "(others)"});
    add_if_known(uses.back().mib, use.mib);
    add_if_known(uses.back().percent, use.percent);
  }
  return uses;
}

// Writes one family after another, each with the samples of every GPU.
class OwnMetrics {
 public:
  struct Gpu {
    const DeviceSample& sample;
    const IntervalEvents& events;
    Labels labels;
  };

  OwnMetrics(std::string& page, const ExportSettings& settings, const Frame& frame,
             std::span<const IntervalEvents> events)
      : page_(page), settings_(settings) {
    for (std::size_t i = 0; i < frame.gpus.size(); ++i)
      gpus_.push_back({frame.gpus[i], events[i], settings.name_gpu(*frame.gpus[i].device).with(settings.host)});
  }

  void write_identity() {
    // Only this metric has the job labels. On a counter, they would start a new series whenever a job starts.
    write({"gpuvane_device_info", "gauge", "Always 1, even for a GPU that does not answer."},
          [&](Family& family, const Gpu& gpu) {
            const Device& device = *gpu.sample.device;
            const Labels labels = gpu.labels.with("model", device.name)
                                      .with("vendor", device.vendor)
                                      .with("driver", device.driver)
                                      .with("driver_version", device.driver_version)
                                      .with("pci", device.pci);
            for (const Labels& job : read_job_labels(settings_.job_directory, device.index, std::nullopt))
              family.add(labels.with(job), 1);
          });
  }

  void write_health(WallTime now) {
    write({"gpuvane_device_state", "gauge", "1 for the state that the GPU is in."}, [](Family& family, const Gpu& gpu) {
      for (const auto state : {DeviceState::ok, DeviceState::asleep, DeviceState::unresponsive, DeviceState::lost})
        family.add(gpu.labels.with("state", state_name(state)), state == gpu.sample.state ? 1 : 0);
    });
    write({"gpuvane_device_unhealthy", "gauge", "1 if the GPU has a hardware fault. Absent if that is unknown."},
          [](Family& family, const Gpu& gpu) {
            const auto [state, fault] = judge_health(gpu.sample);
            if (state == HealthState::healthy) family.add(gpu.labels, 0);
            if (!fault) return;
            family.add(gpu.labels.with("reason", kFaultReasonNames.name(fault->reason))
                           .with("action", kFaultActionNames.name(fault->action)),
                       1);
          });
    // With these, a reader of Prometheus comes to the same verdict, whichever counters were chosen.
    write({"gpuvane_health_reading", "gauge", "A reading on which gpuvane_device_unhealthy rests."},
          [](Family& family, const Gpu& gpu) {
            for (const Field field : kHealthFields)
              family.add(gpu.labels.with("field", info(field).name), gpu.sample.metrics.number(field));
          });
    write_gauge(
        "gpuvane_data_expiry_timestamp_seconds", "When these values are stale, unless newer ones have come.",
        [&](const Gpu& /*gpu*/) { return std::ceil(to_seconds((now + settings_.max_age()).time_since_epoch())); });
    write({"gpuvane_xid_errors_total", "counter", "Xid errors since the exporter started."},
          [](Family& family, const Gpu& gpu) {
            for (const auto& [code, count] : gpu.events.xid_counts)
              family.add(gpu.labels.with("code", std::to_string(code)), count);
          });
    write_gauge("gpuvane_last_xid_timestamp_seconds", "When the latest Xid error was seen.", [](const Gpu& gpu) {
      const auto time = gpu.events.last_xid_time;
      return time ? std::optional(to_seconds(time->time_since_epoch())) : std::nullopt;
    });
    write({"gpuvane_value_caveat", "gauge", "1 for a reading that is partial, estimated, or of shared host memory."},
          [](Family& family, const Gpu& gpu) {
            for (const Field field : gpu.sample.metrics.fields()) {
              const Status status = gpu.sample.metrics[field].status();
              if (status == Status::ok || !has_number(status)) continue;
              family.add(gpu.labels.with("field", info(field).name).with("caveat", status_name(status)), 1);
            }
          });
  }

  void write_readings() {
    write({"gpuvane_engine_busy_ratio", "gauge", "Load on each class of engines."}, [](Family& family, const Gpu& gpu) {
      for (const Field field : kEngineFields) {
        const std::string_view name = info(field).name;
        family.add(gpu.labels.with("engine", name.substr(0, name.rfind('_'))),
                   as_ratio(gpu.sample.metrics.number(field)));
      }
    });
    write_gauge("gpuvane_memory_peak_bytes", "The most memory seen in use since the collection before.",
                [](const Gpu& gpu) { return in_bytes(gpu.events.peak_mib); });
    write_gauge("gpuvane_memory_capacity_bytes", "Memory installed.",
                [](const Gpu& gpu) { return in_bytes(gpu.sample.metrics.number(Field::memory_total_mib)); });
    write_gauge("gpuvane_power_limit_watts", "The power limit in force.",
                [](const Gpu& gpu) { return gpu.sample.metrics.number(Field::power_limit_w); });
    write_gauge("gpuvane_throttle_reasons", "Why the clocks are held down, as a mask of bits.",
                [](const Gpu& gpu) { return gpu.sample.metrics.number(Field::throttle_reasons); });
    write_gauge("gpuvane_processes", "Processes that use the GPU.", [](const Gpu& gpu) {
      return gpu.sample.has_whole_list() ? std::optional<double>(gpu.sample.processes.size()) : std::nullopt;
    });
  }

  void write_reservations(const LedgerView& ledger_view) {
    write_gauge("gpuvane_reservations", "Jobs that hold a reservation on the GPU.", [&](const Gpu& gpu) {
      return std::ranges::count(ledger_view.reservations, gpu.sample.index(), &Reservation::gpu);
    });
    write_gauge("gpuvane_reserved_unallocated_bytes", "Memory that is promised to jobs and not yet in use.",
                [&](const Gpu& gpu) {
                  double mib = 0;
                  for (const Reservation& held : ledger_view.reservations)
                    mib += held.gpu == gpu.sample.index() ? held.unallocated_mib : 0;
                  return in_bytes(mib);
                });
    Family waiting("gpuvane_waiting_jobs", "gauge", "Jobs that wait for a reservation on this host.");
    waiting.add(settings_.host, ledger_view.queue.size());
    waiting.append_to(page_);
  }

  void write_use(std::string_view label, std::string ProcessIdentity::* key) {
    const std::string memory_name = fmt::format("gpuvane_{}_memory_bytes", label);
    const std::string load_name = fmt::format("gpuvane_{}_busy_ratio", label);
    Family memory(memory_name, "gauge", "Memory that this owner's processes hold.");
    Family load(load_name, "gauge", "Load that this owner's processes put on the GPU.");
    for (const Gpu& gpu : gpus_) {
      for (const OwnerUse& use : use_by(key, gpu.sample)) {
        memory.add(gpu.labels.with(label, use.owner), in_bytes(use.mib));
        load.add(gpu.labels.with(label, use.owner), as_ratio(use.percent));
      }
    }
    memory.append_to(page_);
    load.append_to(page_);
  }

 private:
  template <typename AddSamples>
  void write(Family family, AddSamples add_samples) {
    for (const Gpu& gpu : gpus_) add_samples(family, gpu);
    family.append_to(page_);
  }

  template <typename Number>
  void write_gauge(std::string_view name, std::string_view help, Number number_of) {
    write({name, "gauge", help}, [&](Family& family, const Gpu& gpu) { family.add(gpu.labels, number_of(gpu)); });
  }

  std::string& page_;
  const ExportSettings& settings_;
  std::vector<Gpu> gpus_;
};

}  // namespace

Query own_metrics_query() {
  Query query{.fields = {Field::memory_used_mib, Field::memory_total_mib, Field::memory_reserved_mib,
                         Field::utilization_percent, Field::power_limit_w, Field::throttle_reasons, Field::last_xid},
              .processes = true};
  for (const Field field : kEngineFields) query.fields.insert(field);
  query.fields = query.fields | kHealthFields;
  return query;
}

void append_own_metrics(std::string& page, const ExportSettings& settings, const Frame& frame,
                        std::span<const IntervalEvents> events, const LedgerView& ledger_view) {
  OwnMetrics metrics(page, settings, frame, events);
  metrics.write_identity();
  metrics.write_health(*frame.time);
  metrics.write_readings();
  metrics.write_reservations(ledger_view);
  if (settings.by_user) metrics.write_use("user", &ProcessIdentity::user);
  if (settings.by_job) metrics.write_use("slurm_job", &ProcessIdentity::slurm_job);
}

}  // namespace gpuvane::exporter
