#include "importers/formats/smi_query_reader.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "importers/formats/wrapped_line.h"
#include "importers/table/cell_value.h"
#include "importers/text/scanner.h"
#include "model/stored_limits.h"
#include "model/throttle_reasons.h"
#include "model/vendor.h"

namespace gpuvane::importers {
namespace {

struct QueryValue {
  std::string_view heading;  // empty if the name is enough
  std::string_view names;    // its spellings in the text and the XML of all drivers, each between spaces
  Field field;
};

constexpr auto kQueryValues = std::to_array<QueryValue>({
    {"utilization", " gpu gpu_util ", Field::utilization_percent},
    {"utilization", " memory memory_util ", Field::memory_busy_percent},
    {"utilization", " encoder encoder_util ", Field::encoder_percent},
    {"utilization", " decoder decoder_util ", Field::decoder_percent},
    {"fb_memory_usage", " total ", Field::memory_total_mib},
    {"fb_memory_usage", " used ", Field::memory_used_mib},
    {"fb_memory_usage", " free ", Field::memory_free_mib},
    {"fb_memory_usage", " reserved ", Field::memory_reserved_mib},
    {"bar1_memory_usage", " total ", Field::bar1_total_mib},
    {"bar1_memory_usage", " used ", Field::bar1_used_mib},
    {"temperature", " gpu gpu_current_temp gpu_temp ", Field::temperature_c},
    {"temperature", " memory_current_temp memory_temp ", Field::memory_temperature_c},
    {"temperature", " gpu_slowdown_temp gpu_temp_slow_threshold ", Field::slowdown_temperature_c},
    {"temperature", " gpu_shutdown_temp gpu_temp_max_threshold ", Field::shutdown_temperature_c},
    {"power_readings", " power_draw average_power_draw ", Field::power_w},
    {"power_readings", " instantaneous_power_draw instant_power_draw ", Field::power_instant_w},
    {"power_readings", " power_limit enforced_power_limit current_power_limit ", Field::power_limit_w},
    {"clocks", " sm sm_clock ", Field::clock_mhz},
    {"clocks", " memory mem_clock ", Field::memory_clock_mhz},
    {"clocks", " video video_clock ", Field::video_clock_mhz},
    {"max_clocks", " sm sm_clock ", Field::max_clock_mhz},
    {"max_clocks", " memory mem_clock ", Field::max_memory_clock_mhz},
    {"pcie_generation", " current current_link_gen ", Field::pcie_generation},
    {"pcie_generation", " max max_link_gen ", Field::pcie_max_generation},
    {"link_width", " current current_link_width ", Field::pcie_lanes},
    {"link_width", " max max_link_width ", Field::pcie_max_lanes},
    {"remapped_rows", " correctable_error remapped_row_corr ", Field::remapped_rows_correctable},
    {"remapped_rows", " uncorrectable_error remapped_row_unc ", Field::remapped_rows_uncorrectable},
    {"remapped_rows", " pending remapped_row_pending ", Field::remapped_rows_pending},
    {"remapped_rows", " remapping_failure_occurred remapped_row_failure ", Field::remapped_rows_failure},
    {"", " pending_page_blacklist pending_blacklist pending_retirement ", Field::retired_pages_pending},
    {"", " fan_speed ", Field::fan_percent},
    {"", " performance_state ", Field::performance_state},
    {"", " replays_since_reset replay_counter ", Field::pcie_replays},
    {"", " tx_throughput tx_util ", Field::pcie_tx_mib_per_s},
    {"", " rx_throughput rx_util ", Field::pcie_rx_mib_per_s},
});

// Maps the other spellings of a heading to the one that is used here.
constexpr auto kQueryHeadings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"memory_usage", "fb_memory_usage"},
    {"shared_fb_memory_usage", "fb_memory_usage"},
    {"gpu_power_readings", "power_readings"},
    {"gpu_ceiling_power_limit", "power_readings"},
    {"pcie_gen", "pcie_generation"},
    {"link_widths", "link_width"},
    {"clocks_throttle_reasons", "clocks_event_reasons"},
    {"compute_processes", "processes"},
    {"process_info", "processes"},
});

std::optional<Field> find_query_field(std::string_view heading, std::string_view name) {
  const std::string spaced = fmt::format(" {} ", name);
  for (const QueryValue& known : kQueryValues) {
    if ((known.heading.empty() || known.heading == heading) && contains(known.names, spaced)) return known.field;
  }
  return std::nullopt;
}

}  // namespace

void SmiQueryReader::begin_report(std::string_view first_line) {
  end_report();
  if (const std::string name = host_of_line(first_line); name != host()) {
    set_host(name);
    addresses_.clear();
  }
}

void SmiQueryReader::end_report() {
  end_gpu();
  end_frame();
}

std::optional<std::string_view> SmiQueryReader::without_label(std::string_view line) const {
  if (host().empty()) return line;
  const LabelledLine labelled = split_label(line);
  if (labelled.host != host()) return std::nullopt;
  return labelled.text;
}

void SmiQueryReader::begin_gpu(std::string_view address) {
  end_gpu();
  const auto index = std::ranges::find(addresses_, address) - addresses_.begin();
  if (std::cmp_equal(index, kMaxDevices)) return fail(too_many_devices().value());
  if (index == std::ssize(addresses_)) addresses_.emplace_back(address);
  heading_.clear();
  gpu_ = Gpu{.device = {.index = static_cast<int>(index),
                        .vendor = std::string(info(Vendor::nvidia).name),
                        .driver_version = driver_version_,
                        .pci = parse_pci_address(address).value_or("")}};
}

void SmiQueryReader::set_heading(std::string_view name) {
  if (!gpu_) return;
  // An instance has headings of the same names as its card's. Its memory is the last that we read of it.
  if (heading_ == "fb_memory_usage") gpu_->is_within_instance = false;
  const auto other = std::ranges::find(kQueryHeadings, name, [](const auto& entry) { return entry.first; });
  heading_ = other == kQueryHeadings.end() ? name : other->second;
  if (heading_ == "processes") gpu_->process_status = Status::ok;
  if (heading_ == "volatile" || heading_ == "aggregate") gpu_->counts_lifetime_errors = heading_ == "aggregate";
  if (heading_ == "mig_device" && gpu_->instances.size() <= kMaxInstances) {
    gpu_->instances.emplace_back();
    gpu_->is_within_instance = true;
  }
}

void SmiQueryReader::take_value(std::string_view name, std::string_view text) {
  if (name == "timestamp") {
    end_report();
    announce_time(text);
  } else if (name == "driver_version" && !gpu_) {
    driver_version_ = printable(text.substr(0, text.find(' ')));  // since R610 a notice follows it
  }
  if (!gpu_) return;
  // These come after the instances, and so end one that had no memory.
  if (name == "accounting_mode" || name == "uuid" || name == "gpu_uuid") gpu_->is_within_instance = false;
  if (gpu_->is_within_instance) return take_instance_value(name, text);

  if (name == "product_name") {
    gpu_->device.name = printable(text);
  } else if (name == "uuid" || name == "gpu_uuid") {
    if (is_uuid(text)) gpu_->device.uuid = printable(text);
  } else if (name == "processes" || name == "compute_processes") {
    gpu_->process_status = text.empty() || text == "None" ? Status::ok : find_placeholder(text).value_or(Status::error);
  } else if (heading_ == "processes") {
    take_process_value(name, text);
  } else if (const auto field = find_query_field(heading_, name)) {
    take_reading(*field, text);
  } else if (heading_ == "clocks_event_reasons") {
    take_throttle_reason(name, text);
  } else {
    take_ecc_count(name, text);
  }
}

void SmiQueryReader::take_reading(Field field, std::string_view text) {
  // A link's width is "16x". Beside the limit that was asked for, drivers list the one in force, which comes later.
  if (text.ends_with('x')) text.remove_suffix(1);
  const bool is_margin = field == Field::slowdown_temperature_c || field == Field::shutdown_temperature_c;
  if (is_margin && text.starts_with('-')) return;  // newer cards give these two relative to their limit
  if (!gpu_->metrics.number(field) || !find_placeholder(text)) store(gpu_->metrics, field, text);
}

void SmiQueryReader::take_instance_value(std::string_view name, std::string_view text) {
  Instance& instance = gpu_->instances.back();
  if (name == "gpu_instance_id") instance.gpu_instance = parse_id(text).value_or(0);
  if (name == "compute_instance_id") instance.compute_instance = parse_id(text).value_or(0);
  if (heading_ != "fb_memory_usage") return;
  if (name == "total") store(instance.metrics, Field::memory_total_mib, text);
  if (name == "used") store(instance.metrics, Field::memory_used_mib, text);
}

void SmiQueryReader::take_process_value(std::string_view name, std::string_view text) {
  std::vector<ListedProcess>& processes = gpu_->processes;
  if (name == "gpu_instance_id") gpu_->gpu_instance = parse_id(text);
  if (name == "compute_instance_id") gpu_->compute_instance = parse_id(text);
  if (const auto pid = name == "pid" || name == "process_id" ? parse_id(text) : std::nullopt) {
    if (processes.size() == kMaxProcesses) return fail(too_many_processes().value());
    processes.push_back({.process = {.pid = *pid}});
    if (gpu_->gpu_instance && gpu_->compute_instance)
      processes.back().process.instance = instance_uuid(*gpu_->gpu_instance, *gpu_->compute_instance);
  }
  if (processes.empty()) return;
  if (name == "name" || name == "process_name") processes.back().command = text;
  // Windows says "Not available in WDDM driver model".
  if (name == "used_gpu_memory" || name == "used_memory")
    store(processes.back().process.metrics, Field::memory_used_mib, text.starts_with("Not") ? "N/A" : text);
}

void SmiQueryReader::take_throttle_reason(std::string_view name, std::string_view text) {
  if (text != "Active" && text != "Not Active") return;
  std::uint64_t mask = throttle::mask_of(gpu_->metrics.number(Field::throttle_reasons)).value_or(0);
  for (const auto& [reason, bit] : throttle::kSmiNames) {
    // The XML puts "clocks_event_reason_" before each name, and the text leaves "gpu_" out of the first.
    const bool is_named = name.ends_with(reason) || (name == "idle" && bit == throttle::kIdle);
    if (text == "Active" && is_named) mask |= bit;
  }
  store(gpu_->metrics, Field::throttle_reasons, static_cast<double>(mask));
}

// Older cards have a total for each kind of error. Newer ones have only its parts, in SRAM and in DRAM.
void SmiQueryReader::take_ecc_count(std::string_view name, std::string_view text) {
  const bool is_total = name == "total" && (heading_ == "single_bit" || heading_ == "double_bit");
  const bool is_part = (heading_ == "volatile" || heading_ == "aggregate") && contains(name, "correctable");
  const auto count = is_total || is_part ? parse_integer<std::uint32_t>(text) : std::nullopt;
  if (!count) return;
  const bool is_uncorrected = heading_ == "double_bit" || contains(name, "uncorrectable");
  const Field recent = is_uncorrected ? Field::ecc_uncorrected_errors : Field::ecc_corrected_errors;
  const Field lifetime = is_uncorrected ? Field::ecc_lifetime_uncorrected_errors : Field::ecc_lifetime_corrected_errors;
  const Field field = gpu_->counts_lifetime_errors ? lifetime : recent;
  store(gpu_->metrics, field, gpu_->metrics.number(field).value_or(0) + *count);
}

// A report lacks the UUIDs of instances. This is the older form of one, which CUDA still accepts.
std::string SmiQueryReader::instance_uuid(int gpu_instance, int compute_instance) const {
  if (gpu_->device.uuid.empty()) return {};
  return fmt::format("MIG-{}/{}/{}", gpu_->device.uuid, gpu_instance, compute_instance);
}

void SmiQueryReader::end_gpu() {
  // A GPU of which nothing was read is of a report that was cut off, or that `-d` limited to other matters.
  DeviceSample* const sample = gpu_ && !gpu_->metrics.fields().empty() ? add_gpu(gpu_->device) : nullptr;
  if (sample != nullptr) {
    // Cards before Ampere have no average, and then their power.draw is the instant one.
    if (!gpu_->metrics.number(Field::power_w) && gpu_->metrics.number(Field::power_instant_w))
      gpu_->metrics.set(Field::power_w, gpu_->metrics[Field::power_instant_w]);
    sample->metrics = std::move(gpu_->metrics);
    sample->process_status = gpu_->process_status;
    for (Instance& instance : gpu_->instances) {
      instance.uuid = instance_uuid(instance.gpu_instance, instance.compute_instance);
      add_instance(*sample, std::move(instance));
    }
    for (ListedProcess& listed : gpu_->processes) add_process(*sample, std::move(listed.process), listed.command);
  }
  gpu_.reset();
}

}  // namespace gpuvane::importers
