#include "model/scenario.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <system_error>

#include "model/section.h"

namespace sim {
namespace {

template <typename T>
struct Named {
  std::string_view name;
  T value;
};

constexpr auto kClientKinds = std::to_array<Named<Client::Kind>>({
    {"compute", Client::Kind::compute},
    {"graphics", Client::Kind::graphics},
    {"compute_and_graphics", Client::Kind::compute_and_graphics},
    {"mps", Client::Kind::mps},
});

constexpr auto kFaultKinds = std::to_array<Named<nvmlReturn_t>>({
    {"lost", NVML_ERROR_GPU_IS_LOST},
    {"unsupported", NVML_ERROR_NOT_SUPPORTED},
    {"no_permission", NVML_ERROR_NO_PERMISSION},
    {"error", NVML_ERROR_UNKNOWN},
    {"hang", NVML_SUCCESS},
    {"slow", NVML_SUCCESS},
    {"crash", NVML_SUCCESS},
    {"absurd", NVML_SUCCESS},
});

constexpr auto kComputeModes = std::to_array<Named<nvmlComputeMode_t>>({
    {"default", NVML_COMPUTEMODE_DEFAULT},
    {"exclusive", NVML_COMPUTEMODE_EXCLUSIVE_PROCESS},
    {"prohibited", NVML_COMPUTEMODE_PROHIBITED},
});

constexpr auto kLocks = std::to_array<Named<Realism::Lock>>({
    {"none", Realism::Lock::none},
    {"lists", Realism::Lock::lists},
    {"all", Realism::Lock::all},
});

// Distinct from its first digits on, so that a short prefix picks one device.
std::string make_uuid(const char* kind, unsigned serial) {
  std::array<char, 48> text;
  std::snprintf(text.data(), text.size(), "%s-%08x-51a1-4a7e-8d00-%012x", kind, (serial + 1) * 0x9E3779B1U, serial);
  return text.data();
}

// TOML text is always valid UTF-8. A name that is not is written as an array of bytes.
std::string read_name(Section& section, std::string_view fallback) {
  const toml::node* name = section.find("name");
  if (name == nullptr || !name->is_array())
    return std::string(section.get<std::string_view>("name").value_or(fallback));
  std::string bytes;
  for (const toml::node& element : *name->as_array()) {
    const auto byte = element.value<unsigned char>();
    if (!byte) section.reject("name", "must be text or an array of bytes");
    bytes += static_cast<char>(*byte);
  }
  return bytes;
}

Client read_process(Section& section, const Card& card) {
  Client process{
      .pid = section.require<unsigned>("pid"),
      .kind = section.choose("kind", "compute", kClientKinds, &Named<Client::Kind>::name).value,
      .mig_device = section.index("mig_device", card.mig_devices.size()),
      .memory_mib = section.amount("memory_mib", card.total_mib).value_or(0),
      .load = section.amount("utilization", 100).value_or(0) / 100,
      .hidden = section.get<bool>("hidden").value_or(false),
  };
  if (!card.mig_devices.empty() && !process.mig_device) process.mig_device = 0;
  return process;
}

Realism read_realism(Section& section) {
  const Realism usual;
  return {
      .lock = section.choose("lock", "lists", kLocks, &Named<Realism::Lock>::name).value,
      .call_s = section.amount("call_seconds"),
      .start_s = section.amount("start_seconds").value_or(usual.start_s),
      .context_mib = section.amount("context_mib").value_or(usual.context_mib),
      .utilization_window_s = section.amount("utilization_window", 1).value_or(usual.utilization_window_s),
  };
}

GpuSpec read_gpu(Section& section, unsigned index, const std::optional<Realism>& realism) {
  const Card& card = section.choose("model", "h100", cards(), &Card::model);
  GpuSpec gpu{
      .card = &card,
      .realism = realism,
      .index = index,
      .minor_number = index,
      .compute_mode = section.choose("compute_mode", "default", kComputeModes, &Named<nvmlComputeMode_t>::name).value,
      .name = read_name(section, card.name),
      .uuid = std::string(section.get<std::string_view>("uuid").value_or(make_uuid("GPU", index))),
      .load = section.amount("utilization", 100).value_or(0) / 100,
      .memory_mib = section.amount("memory_mib", card.total_mib).value_or(0),
      .noise_percent = section.amount("noise", 100).value_or(0),
      .encoder_percent = section.index("encoder", 101).value_or(0),
      .decoder_percent = section.index("decoder", 101).value_or(0),
      .pcie_lanes = section.get<unsigned>("pcie_lanes"),
      .throttle_reasons = section.get<unsigned long long>("throttle_reasons"),
      .hides_process_memory = section.get<bool>("hide_process_memory").value_or(false),
      .hides_mig_parent = section.get<bool>("hide_mig_parent").value_or(false),
  };
  section.for_each("field", [&](Section& field) {
    gpu.fields[field.require<unsigned>("id")] = field.require<unsigned long long>("value");
  });
  section.for_each("process", [&](Section& process) { gpu.processes.push_back(read_process(process, card)); });
  return gpu;
}

Fault read_fault(Section& section, std::size_t gpu_count) {
  const auto& kind = section.choose("kind", "", kFaultKinds, &Named<nvmlReturn_t>::name);
  Fault fault{
      .gpu = section.index("gpu", gpu_count),
      .field = section.get<unsigned>("field"),
      .from = section.amount("start").value_or(0),
      .until = section.amount("end").value_or(kNever),
      .hangs = kind.name == "hang",
      .crashes = kind.name == "crash",
      .is_absurd = kind.name == "absurd",
      .delay = section.amount("seconds").value_or(0),
      .code = static_cast<nvmlReturn_t>(section.index("code", NVML_ERROR_UNKNOWN + 1).value_or(kind.value)),
  };
  if (kind.name == "slow" && fault.delay == 0) section.reject("seconds", "is missing");
  if (const auto prefix = section.get<std::string_view>("function")) {
    auto& functions = fault.functions.emplace();
    for (std::size_t i = 0; i < kFunctions.size(); ++i) functions[i] = kFunctions[i].name.starts_with(*prefix);
    if (functions.none()) section.reject("function", "is not the start of any simulated function's name");
  }
  return fault;
}

Scenario read_scenario(const toml::table& table) {
  Section root(table);
  Scenario scenario{.driver = std::string(root.get<std::string_view>("driver").value_or("590.48.01"))};
  auto& [branch, release] = scenario.driver_number;
  const char* const end = std::to_address(scenario.driver.end());
  const char* const dot = std::from_chars(scenario.driver.data(), end, branch).ptr;
  if (*dot != '.' || std::from_chars(dot + 1, end, release).ec != std::errc()) {
    root.reject("driver", "must be a version such as \"535.86.10\"");
  }
  scenario.reloads = root.get<unsigned>("reloads").value_or(0);
  root.for_each("realism", [&](Section& realism) { scenario.realism = read_realism(realism); });
  root.for_each("gpu", [&](Section& gpu) {
    if (scenario.gpus.size() == kMaxGpus) root.reject("gpu", "is over the limit of " + std::to_string(kMaxGpus));
    scenario.gpus.push_back(read_gpu(gpu, static_cast<unsigned>(scenario.gpus.size()), scenario.realism));
  });
  root.for_each("fault", [&](Section& fault) { scenario.faults.push_back(read_fault(fault, scenario.gpus.size())); });
  root.for_each("xid", [&](Section& xid) {
    scenario.xids.push_back({.gpu = xid.index("gpu", scenario.gpus.size()).value_or(0),
                             .code = xid.require<unsigned>("code"),
                             .at = xid.amount("at").value_or(0)});
  });
  root.reject_unknown_keys();
  return scenario;
}

// Removes the cards that are not in `granted`, and gives the rest new indices, in their faults and Xids too.
void confine(Scenario& scenario, const std::string& granted) {
  std::erase_if(scenario.gpus, [&](const GpuSpec& gpu) {
    return (',' + granted + ',').find(',' + std::to_string(gpu.minor_number) + ',') == std::string::npos;
  });
  for (unsigned index = 0; GpuSpec& gpu : scenario.gpus) gpu.index = index++;
  // A card that was removed gets the index past the last, which no call can be about.
  const auto new_index = [&](unsigned minor_number) {
    const auto gpu = std::ranges::find(scenario.gpus, minor_number, &GpuSpec::minor_number);
    return static_cast<unsigned>(gpu - scenario.gpus.begin());
  };
  for (Fault& fault : scenario.faults) {
    if (fault.gpu) fault.gpu = new_index(*fault.gpu);
  }
  for (Xid& xid : scenario.xids) xid.gpu = new_index(xid.gpu);
}

std::string read_text(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) throw std::system_error(errno, std::generic_category(), "cannot read " + path);
  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t count = 0; (count = read(file, buffer.data(), buffer.size())) > 0;) text.append(buffer.data(), count);
  close(file);
  return text;
}

}  // namespace

std::string GpuSpec::mig_uuid(unsigned mig_device) const {
  return make_uuid("MIG", minor_number * kMigSlices + mig_device);
}

bool Fault::strikes(Function function, std::optional<unsigned> called_gpu, double time) const {
  if (time < from || time >= until || (gpu && gpu != called_gpu)) return false;
  return functions ? functions->test(function.index) : called_gpu.has_value();
}

double Scenario::next_change_after(double time) const {
  double next = kNever;
  const auto consider = [&](double change) {
    if (change > time) next = std::min(next, change);
  };
  for (const Fault& fault : faults) {
    consider(fault.from);
    consider(fault.until);
  }
  for (const Xid& xid : xids) consider(xid.at);
  return next;
}

std::string scenario_path() {
  const char* path = std::getenv("GPUVANE_SIM_SCENARIO");
  if (path == nullptr || *path == '\0') throw std::runtime_error("set GPUVANE_SIM_SCENARIO to a scenario file");
  return path;
}

Scenario load_scenario(const std::string& path) {
  try {
    Scenario scenario = read_scenario(toml::parse(read_text(path)));
    if (const char* granted = std::getenv("GPUVANE_SIM_CARDS")) confine(scenario, granted);
    return scenario;
  } catch (const toml::parse_error& error) {
    throw std::runtime_error(path + ":" + std::to_string(error.source().begin.line) + ": " + error.what());
  }
}

}  // namespace sim
