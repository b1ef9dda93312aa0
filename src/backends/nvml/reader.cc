#include "backends/nvml/reader.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "backends/nvml/gpm.h"
#include "backends/nvml/kernel_log.h"
#include "backends/nvml/metrics.h"
#include "backends/nvml/mig.h"
#include "backends/nvml/processes.h"
#include "backends/nvml/xid_listener.h"
#include "host/procfs.h"

namespace gpuvane::nvml {
namespace {

void read_host_memory(const ProcFs& proc, Metrics& metrics) {
  metrics.set_unknown(kMemoryFields, Status::not_supported);
  const auto memory = proc.memory();
  if (!memory) return;
  const auto shared = [](double mib) { return Value::known(std::round(mib), Status::shared); };
  metrics.set(Field::memory_total_mib, shared(memory->total_mib));
  metrics.set(Field::memory_used_mib, shared(memory->total_mib - memory->available_mib));
  metrics.set(Field::memory_free_mib, shared(memory->available_mib));
}

// A dead GPU often returns "unknown error" rather than "lost", but so can one bad sensor on a healthy GPU. This tells
// the two apart by trying three basic readings: the GPU is dead if none of them works.
bool fails_basic_calls(ReadSession& session) {
  Metrics probe;
  read_plain_fields(session, {Field::utilization_percent, Field::temperature_c, Field::power_w}, probe);
  bool failed = false;
  for (const Field field : probe.fields()) {
    if (probe.number(field)) return false;
    failed |= probe[field].status() == Status::error;
  }
  return failed;
}

// The names are in the order of NVML's nvmlBrandType_t.
std::string brand_name(unsigned brand) {
  constexpr auto kBrands = std::to_array<std::string_view>(
      {"", "Quadro", "Tesla", "NVS", "Grid", "GeForce", "Titan", "NVIDIA Virtual Applications", "NVIDIA Virtual PC",
       "NVIDIA vGPU for Compute", "NVIDIA RTX Virtual Workstation", "NVIDIA Cloud Gaming", "Quadro RTX", "NVIDIA RTX",
       "NVIDIA", "GeForce RTX", "Titan RTX"});
  return std::string(brand < kBrands.size() ? kBrands[brand] : "");
}

// On Grace systems, the GPU's memory is one of the host's NUMA nodes.
bool is_numa_node(std::string_view name) {
  return std::ranges::any_of(
      split(name, ' '), [](std::string_view word) { return word == "GH200" || word == "GB200" || word == "GB300"; });
}

// Counts how often NVML has been initialised again, which invalidates every device handle. The count is global because
// the whole process shares the library.
std::atomic<unsigned> restarts = 0;

class NvmlReader final : public DeviceReader {
 public:
  NvmlReader(std::shared_ptr<const Api> api, unsigned index, const Platform& platform, std::string uuid)
      : api_(std::move(api)),
        index_(index),
        clock_(*platform.clock),
        root_(platform.root),
        proc_(platform.root),
        uuid_(std::move(uuid)),
        may_have_moved_(!uuid_.empty()),
        gpm_(*api_),
        processes_(platform.budget) {}

  ReadResult attach() override {
    restarts_seen_ = restarts;
    attached_ = find_handle();
    if (attached_ == Return::uninitialized) attached_ = restart();
    // The Xid error that explains a lost GPU can arrive after the call that failed. If one is waiting, attach() reports
    // success so that read() is called, which delivers the Xid and then reports the outage.
    if (attached_ == Return::success || (xids_ && xids_->has_unread()) || (kernel_log_ && kernel_log_->has_unread()))
      return {};
    return failure_to_attach();
  }

  void identify(Device& device) override {
    device.name = read_text(api_->nvmlDeviceGetName, gpu_);
    device.uuid = uuid_ = read_text(api_->nvmlDeviceGetUUID, gpu_);
    if (PciInfo pci{}; api_->nvmlDeviceGetPciInfo_v3(gpu_, &pci) == Return::success) {
      device.pci = pci_ = fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
    }
    device.is_integrated = unified_memory_ = has_unified_memory(device.name);
    device.keeps_cached_pages = is_numa_node(device.name);
    if (unified_memory_ || device.keeps_cached_pages) processes_.expect_unlisted_memory();
  }

  DeviceDetails read_details() override {
    DeviceDetails details{.serial = read_text(api_->nvmlDeviceGetSerial, gpu_),
                          .firmware_version = read_text(api_->nvmlDeviceGetVbiosVersion, gpu_),
                          .library_version = read_text(api_->nvmlSystemGetNVMLVersion)};
    if (unsigned brand = 0; api_->nvmlDeviceGetBrand(gpu_, &brand) == Return::success)
      details.brand = brand_name(brand);
    if (int version = 0; api_->nvmlSystemGetCudaDriverVersion_v2(&version) == Return::success) {
      details.cuda_version = version;
    }
    if (unsigned minor = 0; api_->nvmlDeviceGetMinorNumber(gpu_, &minor) == Return::success) {
      details.minor_number = static_cast<int>(minor);
    }
    if (int major = 0, minor = 0; api_->nvmlDeviceGetCudaComputeCapability(gpu_, &major, &minor) == Return::success) {
      details.compute_capability = fmt::format("{}.{}", major, minor);
    }
    if (PciInfo pci{}; api_->nvmlDeviceGetPciInfo_v3(gpu_, &pci) == Return::success) {
      details.pci_id = pci.device_id;
      details.pci_subsystem_id = pci.subsystem_id;
    }
    return details;
  }

  ReadResult read(const Query& query, DeviceSample& sample) override {
    if (restarts_seen_ != restarts) std::ignore = attach();
    if (attached_ != Return::success) {
      take_xids(sample);
      return failure_to_attach();
    }
    ReadSession session(*api_, gpu_, clock_);
    if (query.fields.contains(Field::last_xid)) read_xids(sample);
    read_plain_fields(session, query.fields, sample.metrics);
    if (!session.lost()) read_the_rest(session, query, sample);

    if (session.lost()) return tl::unexpected(Outage{.message = describe(session.lost_by())});
    if (session.saw_unknown_error() && fails_basic_calls(session)) {
      return tl::unexpected(Outage{.message = describe(Return::unknown)});
    }
    return {};
  }

 private:
  // After a restart this finds the card by its UUID. If the driver was reloaded without one of the cards, the cards
  // after it have moved to lower indices.
  Return find_handle() {
    const Return code = api_->nvmlDeviceGetHandleByIndex_v2(index_, &gpu_);
    may_have_moved_ |= restarts_seen_ > 0;
    if (!may_have_moved_ || uuid_.empty() || code == Return::uninitialized) return code;
    if (code == Return::success && read_text(api_->nvmlDeviceGetUUID, gpu_) == uuid_) return code;
    unsigned count = 0;
    if (const Return counted = api_->nvmlDeviceGetCount_v2(&count); counted != Return::success) return counted;
    for (unsigned index = 0; index < std::min<unsigned>(count, kMaxDevices); ++index) {
      if (api_->nvmlDeviceGetHandleByIndex_v2(index, &gpu_) != Return::success) continue;
      if (read_text(api_->nvmlDeviceGetUUID, gpu_) != uuid_) continue;
      index_ = index;
      return Return::success;
    }
    return code == Return::success || code == Return::invalid_argument ? Return::gpu_not_found : code;
  }

  Return restart() {
    if (const Return code = api_->nvmlInit_v2(); code != Return::success) return code;
    restarts_seen_ = ++restarts;
    return find_handle();
  }

  ReadResult failure_to_attach() const {
    const Status status = status_of(attached_) == Status::no_permission ? Status::no_permission : Status::error;
    return tl::unexpected(Outage{DeviceState::lost, status, describe(attached_)});
  }

  void read_the_rest(ReadSession& session, const Query& query, DeviceSample& sample) {
    if (query.processes || !(query.fields & kMemoryFields).empty()) {
      unified_memory_ ? read_host_memory(proc_, sample.metrics) : read_memory(session, gpu_, sample.metrics);
    }
    if (!(query.fields & gpm_fields()).empty()) gpm_.read(session, sample.metrics);
    for (const Field field : query.fields) {
      const bool is_ours = sample.metrics.fields().contains(field) || gpm_fields().contains(field);
      if (!is_ours) sample.metrics.set(field, Value::unknown(Status::not_supported));
    }
    if (query.provenance) explain(query, sample);
    if (query.processes) {
      const auto instances = mig_.read(session, query.instance_fields.contains(Field::sm_active_percent), sample);
      processes_.read(session, query.listing, instances, sample);
    }
  }

  void explain(const Query& query, DeviceSample& sample) const {
    for (const Field field : query.fields) {
      Provenance provenance{.field = field, .source = "NVML"};
      if (unified_memory_ && kMemoryFields.contains(field)) {
        provenance = {field, "/proc/meminfo", "the GPU uses the host's memory"};
      } else if (gpm_fields().contains(field)) {
        provenance.source = "NVML's GPU performance monitoring";
        if (sample.metrics[field].status() == Status::not_supported) {
          provenance.reason = "this card or driver has no such counters; they came with Hopper";
        }
      }
      if (sample.metrics[field].status() == Status::no_permission) provenance.remedy = "run gpuvane as root";
      sample.provenance.push_back(std::move(provenance));
    }
    sample.provenance.push_back({.source = "NVML"});
  }

  void take_xids(DeviceSample& sample) {
    if (xids_) sample.xids = xids_->take();
    if (kernel_log_) kernel_log_->merge_into(sample.xids, clock_.steady());
    if (!sample.xids.empty()) last_xid_ = Value::known(sample.xids.back());
  }

  void read_xids(DeviceSample& sample) {
    // The status is read before the Xids are taken, because a listener can deliver its last Xid just before it stops.
    const bool is_listening = xids_ && xids_->status() == Status::ok;
    take_xids(sample);
    if (!is_listening) xids_.emplace(api_, gpu_);
    if (!kernel_log_) kernel_log_.emplace(root_, pci_);
    const bool cannot_tell = xids_->status() != Status::ok && !last_xid_.number();
    sample.metrics.set(Field::last_xid, cannot_tell ? Value::unknown(xids_->status()) : last_xid_);
  }

  std::shared_ptr<const Api> api_;
  unsigned index_;
  const Clock& clock_;
  std::string root_;
  ProcFs proc_;
  std::string uuid_;
  bool may_have_moved_;
  std::string pci_;
  unsigned restarts_seen_ = 0;
  Handle gpu_ = nullptr;
  Return attached_ = Return::unknown;
  bool unified_memory_ = false;
  GpmSampler gpm_;
  ProcessReader processes_;
  MigReader mig_;
  std::optional<XidListener> xids_;
  std::optional<KernelLogXids> kernel_log_;
  Value last_xid_;
};

}  // namespace

std::unique_ptr<DeviceReader> make_reader(std::shared_ptr<const Api> api, unsigned index, const Platform& platform,
                                          std::string uuid) {
  return std::make_unique<NvmlReader>(std::move(api), index, platform, std::move(uuid));
}

bool has_unified_memory(std::string_view name) {
  // Only whole words match, because "GB10" must not match the GB100, which has memory of its own.
  constexpr auto kParts =
      std::to_array<std::string_view>({"GB10", "Tegra", "Jetson", "Xavier", "Orin", "Thor", "(nvgpu)"});
  const auto words = split(name, ' ');
  return std::ranges::find_first_of(words, kParts) != words.end();
}

}  // namespace gpuvane::nvml
