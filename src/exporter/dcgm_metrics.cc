#include "exporter/dcgm_metrics.h"

#include <algorithm>

#include "analysis/findings/xid.h"
#include "dcgm/entity.h"
#include "exporter/job_map.h"

namespace gpuvane::exporter {
namespace {

// Formats the latest reading as dcgm-exporter does. Gives an empty text if there is no value.
std::string spell(const std::vector<dcgm::Reading>& readings, double factor) {
  if (readings.empty() || dcgm::is_blank(readings.back())) return "";
  if (const auto* integer = std::get_if<std::int64_t>(&readings.back())) {
    // Only fields that are integers have a factor.
    if (factor == 1) return std::to_string(*integer);
    return fmt::format("{:.{}f}", static_cast<double>(*integer) * factor, factor < 1 ? 6 : 0);
  }
  if (const auto* real = std::get_if<double>(&readings.back())) return fmt::format("{:f}", *real);
  const auto* text = std::get_if<dcgm::Text>(&readings.back());
  return text != nullptr ? **text : "";
}

// Gives the GPU instance's part of a compute instance's profile: "3g.71gb" for "1c.3g.71gb".
std::string_view gpu_instance_profile(std::string_view profile) {
  const std::size_t dot = profile.find('.');
  return dot != std::string_view::npos && profile.substr(0, dot).ends_with('c') ? profile.substr(dot + 1) : profile;
}

// The latest Xid error is still exported after the card is lost, since it may be the reason. Before the first error
// the code is 0, but only while errors are being watched for.
std::optional<int> xid_to_export(const DeviceSample& gpu, std::optional<int> last_xid) {
  const bool is_watched =
      gpu.state == DeviceState::ok && gpu.error.empty() && gpu.metrics[Field::last_xid].status() == Status::no_data;
  return !last_xid && is_watched ? 0 : last_xid;
}

}  // namespace

DcgmMetrics::DcgmMetrics(const ExportSettings& settings, std::span<const int> gpus) : settings_(settings) {
  for (const int gpu : gpus) {
    auto& translators = translators_[gpu];
    for (const Counter& counter : settings.counters) translators.emplace_back(*counter.field, gpus.size());
  }
}

void DcgmMetrics::ask_for(Query& query) const {
  for (const Counter& counter : settings_.counters) dcgm::Translator(*counter.field, 0).ask_for(query);
}

std::vector<std::string> DcgmMetrics::refused_in(const Frame& frame) const {
  std::vector<std::string> names;
  for (const Counter& counter : settings_.counters) {
    const auto field = counter.field->metric();
    const auto refuses = [&](const DeviceSample& gpu) { return gpu.metrics[*field].status() == Status::no_permission; };
    if (field && std::ranges::any_of(frame.gpus, refuses)) names.push_back(counter.name);
  }
  return names;
}

void DcgmMetrics::append_to(std::string& page, const Frame& frame, std::span<const IntervalEvents> events) {
  std::vector<Family> families;
  families.reserve(settings_.counters.size());
  for (const Counter& counter : settings_.counters) families.emplace_back(counter.name, counter.type, counter.help);
  for (std::size_t i = 0; i < frame.gpus.size(); ++i) {
    const DeviceSample& gpu = frame.gpus[i];
    if (gpu.instances.empty() || !settings_.splits_mig) {
      add_samples(families, gpu, nullptr, events[i].last_xid);
      continue;
    }
    for (const Instance& instance : gpu.instances) {
      // Compute instances share the readings of their GPU instance, so only the first of them is exported.
      if (&*std::ranges::find(gpu.instances, instance.gpu_instance, &Instance::gpu_instance) != &instance) continue;
      add_samples(families, dcgm::as_seen_by(instance, gpu), &instance, events[i].last_xid);
    }
  }
  for (const Family& family : families) family.append_to(page);
}

void DcgmMetrics::add_samples(std::span<Family> families, const DeviceSample& gpu, const Instance* instance,
                              std::optional<int> last_xid) {
  const Labels identity = identify(gpu, instance);
  const std::vector<Labels> jobs = read_job_labels(
      settings_.job_directory, gpu.index(), instance != nullptr ? std::optional(instance->gpu_instance) : std::nullopt);
  auto& translators = translators_.at(gpu.index());
  for (std::size_t i = 0; i < families.size(); ++i) {
    const Counter& counter = settings_.counters[i];
    if (counter.is_label()) continue;
    const auto xid = counter.field->id == dcgm::kXidField ? xid_to_export(gpu, last_xid) : std::nullopt;
    const std::string number = xid ? std::to_string(*xid) : spell(translators[i].translate(gpu), counter.factor);
    if (number.empty()) continue;
    const Labels labels =
        xid ? identity.with("err_code", number).with("err_msg", xid == 0 ? "No Error" : xid_meaning(*xid)) : identity;
    for (const Labels& job : jobs) families[i].add_written(labels.with(job), number);
  }
}

Labels DcgmMetrics::identify(const DeviceSample& gpu, const Instance* instance) {
  const Device& device = *gpu.device;
  std::string model = device.name;
  if (settings_.hyphenates_model) std::ranges::replace(model, ' ', '-');
  Labels labels = settings_.name_gpu(device)
                      .with("pci_bus_id", dcgm::long_bus_id(device.pci))
                      .with("device", fmt::format("{}{}", device.vendor, device.index))
                      .with("modelName", model);
  if (instance != nullptr) {
    labels = labels.with("GPU_I_PROFILE", gpu_instance_profile(instance->profile))
                 .with("GPU_I_ID", std::to_string(instance->gpu_instance));
  }
  labels = labels.with(settings_.host);
  for (std::size_t i = 0; i < settings_.counters.size(); ++i) {
    if (!settings_.counters[i].is_label()) continue;
    const std::string value = spell(translators_.at(gpu.index())[i].translate(gpu), settings_.counters[i].factor);
    if (!value.empty()) labels = labels.with(settings_.counters[i].name, value);
  }
  return labels;
}

}  // namespace gpuvane::exporter
