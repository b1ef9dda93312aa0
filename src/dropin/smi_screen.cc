#include "dropin/smi_screen.h"

#include <algorithm>
#include <array>
#include <ctime>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "dropin/smi_csv.h"
#include "model/vendor.h"

namespace gpuvane {
namespace {

constexpr std::string_view kScreenUnknown = "N/A";

// clang-format off
constexpr std::string_view kWholeRule =
    "+-----------------------------------------------------------------------------------------+\n";
constexpr std::string_view kGpuRule =
    "+-----------------------------------------+------------------------+----------------------+\n";
constexpr std::string_view kGpuHeadings =
    "| GPU  Name                 Persistence-M | Bus-Id          Disp.A | Volatile Uncorr. ECC |\n"
    "| Fan  Temp   Perf          Pwr:Usage/Cap |           Memory-Usage | GPU-Util  Compute M. |\n"
    "|                                         |                        |               MIG M. |\n"
    "|=========================================+========================+======================|\n";
constexpr std::string_view kMigRule =
    "+------------------+----------------------------------+-----------+-----------------------+\n";
constexpr std::string_view kMigHeadings =
    "| GPU  GI  CI  MIG |              Shared Memory-Usage |        Vol|        Shared         |\n"
    "|      ID  ID  Dev |                Shared BAR1-Usage | SM     Unc| CE ENC  DEC  OFA  JPG |\n"
    "|                  |                                  |        ECC|                       |\n"
    "|==================+==================================+===========+=======================|\n";
constexpr std::string_view kProcessHeadings =
    "|  GPU   GI   CI              PID   Type   Process name                        GPU Memory |\n"
    "|        ID   ID                                                               Usage      |\n"
    "|=========================================================================================|\n";
// clang-format on

std::string whole_line(std::string_view text) { return fmt::format("| {:<87} |\n", text); }

struct SmiVersions {
  std::string driver{kScreenUnknown};
  std::string library{kScreenUnknown};
  std::string cuda{kScreenUnknown};
};

// Gives nothing if there is no NVIDIA card. A card that is lost has no details, so each version comes from any card.
std::optional<SmiVersions> nvidia_versions(const Frame& frame) {
  std::optional<SmiVersions> versions;
  for (const DeviceSample& gpu : frame.gpus) {
    const Device& device = *gpu.device;
    if (vendor_of(device).id != Vendor::nvidia) continue;
    if (!versions) versions.emplace();
    if (!device.driver_version.empty()) versions->driver = device.driver_version;
    // NVML calls itself "13.590.48.01", which nvidia-smi shortens to "590.48".
    if (const auto parts = split(device.details.library_version, '.'); parts.size() >= 3)
      versions->library = fmt::format("{}.{}", parts[1], parts[2]);
    if (const auto cuda = device.details.cuda_version)
      versions->cuda = fmt::format("{}.{}", *cuda / 1000, *cuda % 1000 / 10);
  }
  return versions;
}

std::string screen_date(const Frame& frame) {
  const std::time_t seconds =
      std::chrono::floor<std::chrono::seconds>(frame.time.value_or(WallTime())).time_since_epoch().count();
  std::tm local{};
  std::array<char, 64> text{};
  if (localtime_r(&seconds, &local) != nullptr) std::strftime(text.data(), text.size(), "%a %b %e %H:%M:%S %Y", &local);
  return fmt::format("{:<31}\n", text.data());
}

std::string screen_title(const Frame& frame) {
  const auto versions = nvidia_versions(frame);
  if (!versions) return whole_line("gpuvane");
  return whole_line(
      fmt::format("NVIDIA-SMI {0:<22} Driver Version: {0:<14} CUDA Version: {1}", versions->driver, versions->cuda));
}

std::string screen_gap(Value value) {
  return std::string(value.status() == Status::error || value.status() == Status::stale ? "ERR!" : kScreenUnknown);
}

std::string screen_number(Value value, std::string_view unit) {
  return value.number() ? fmt::format("{}{}", format_number(*value.number(), 0), unit) : screen_gap(value);
}

// `words` has one for each of the field's codes.
std::string screen_word(Value value, std::initializer_list<std::string_view> words) {
  const auto code = value.number();
  if (!code || *code >= static_cast<double>(words.size())) return screen_gap(value);
  return std::string(std::data(words)[static_cast<std::size_t>(*code)]);
}

// Cuts and pads a name to `width`. A bar in it would pass for the edge of a column.
std::string screen_name(std::string name, std::size_t width) {
  std::ranges::replace(name, '|', ' ');
  // Some scripts decode the table as ASCII, so the cut is not marked with the usual ellipsis.
  if (display_width(name) > width) {
    constexpr std::string_view kEllipsis = "…";
    name = ellipsize(name, width - 2);
    if (name.ends_with(kEllipsis)) name.replace(name.size() - kEllipsis.size(), kEllipsis.size(), "...");
  }
  return name + std::string(width - std::min(width, display_width(name)), ' ');
}

std::string gpu_rows(const DeviceSample& gpu) {
  const auto number = [&](Field field, std::string_view unit) { return screen_number(gpu.metrics[field], unit); };
  const auto word = [&](Field field, std::initializer_list<std::string_view> words) {
    return screen_word(gpu.metrics[field], words);
  };
  const std::string bus_id = smi_bus_id(*gpu.device);
  const std::string_view state_prefix = gpu.metrics.number(Field::performance_state) ? "P" : "";
  std::string text =
      fmt::format("| {:>3}  {}    {:<3} | {:>18} {:>3} | {:>20} |\n", gpu.index(), screen_name(gpu.device->name, 27),
                  word(Field::persistence_mode, {"Off", "On"}), bus_id.empty() ? kScreenUnknown : bus_id,
                  word(Field::display_active, {"Off", "On"}), number(Field::ecc_uncorrected_errors, ""));
  text += fmt::format(
      "|{:>4} {:>5} {:>5} {:>15} / {:>5} | {:>10} / {:>9} | {:>7} {:>12} |\n", number(Field::fan_percent, "%"),
      number(Field::temperature_c, "C"), fmt::format("{}{}", state_prefix, number(Field::performance_state, "")),
      number(Field::power_w, "W"), number(Field::power_limit_w, "W"), number(Field::memory_used_mib, "MiB"),
      number(Field::memory_total_mib, "MiB"), number(Field::utilization_percent, "%"),
      word(Field::compute_mode, {"Default", "E. Thread", "Prohibited", "E. Process"}));
  return text +
         fmt::format("|{0:41}|{0:24}| {1:>20} |\n{2}", "", word(Field::mig_mode, {"Disabled", "Enabled"}), kGpuRule);
}

std::string mig_table(const Frame& frame) {
  std::string rows;
  for (const DeviceSample& gpu : frame.gpus) {
    if (vendor_of(*gpu.device).id != Vendor::nvidia) continue;
    for (std::size_t i = 0; i < gpu.instances.size(); ++i) {
      const Instance& instance = gpu.instances[i];
      rows += fmt::format("|{:>3} {:>4} {:>3} {:>3}  | {:>18} / {:<11} |N/A    N/A |N/A N/A  N/A  N/A  N/A |\n",
                          gpu.index(), instance.gpu_instance, instance.compute_instance, i,
                          screen_number(instance.metrics[Field::memory_used_mib], "MiB"),
                          screen_number(instance.metrics[Field::memory_total_mib], "MiB"));
      rows += fmt::format("|{0:18}| {1:>18} / {1:<11} |{0:11}|{0:23}|\n{2}", "", kScreenUnknown, kMigRule);
    }
  }
  if (rows.empty()) return rows;
  return fmt::format("\n{}{}{}{}{}", kWholeRule, whole_line("MIG devices:"), kMigRule, kMigHeadings, rows);
}

std::string process_row(const DeviceSample& gpu, const Process& process) {
  constexpr std::size_t kNameWidth = 36;
  std::string name = smi_program_name(process);
  if (const std::size_t slash = name.rfind('/'); display_width(name) > kNameWidth && slash != std::string::npos)
    name.replace(0, slash, "...");
  const auto instance = std::ranges::find(gpu.instances, process.instance, &Instance::uuid);
  const auto id = [&](int Instance::* number) {
    const bool is_in_one = !process.instance.empty() && instance != gpu.instances.end();
    return is_in_one ? std::to_string((*instance).*number) : std::string(kScreenUnknown);
  };
  const std::string_view type = !process.may_draw ? "C" : process.may_compute ? "C+G" : "G";
  return whole_line(fmt::format("{:>4} {:>5} {:>4} {:>15} {:>6}   {} {:>9}", gpu.index(), id(&Instance::gpu_instance),
                                id(&Instance::compute_instance), process.pid, type, screen_name(name, kNameWidth),
                                screen_number(process.metrics[Field::memory_used_mib], "MiB")));
}

std::string process_table(const Frame& frame) {
  std::string rows;
  for (const DeviceSample& gpu : frame.gpus) {
    for (const Process& process : gpu.processes) rows += process_row(gpu, process);
  }
  // Scripts take nvidia-smi's words for an empty list to mean that the cards are free.
  if (rows.empty()) {
    const bool is_whole = std::ranges::all_of(frame.gpus, &DeviceSample::has_whole_list);
    rows = whole_line(is_whole ? " No running processes found" : " Not all processes can be seen");
  }
  return fmt::format("\n{0}{1}{2}{3}{0}", kWholeRule, whole_line("Processes:"), kProcessHeadings, rows);
}

}  // namespace

std::string format_smi_screen(const Frame& frame) {
  std::string text =
      fmt::format("{}{}{}{}{}", screen_date(frame), kWholeRule, screen_title(frame), kGpuRule, kGpuHeadings);
  for (const DeviceSample& gpu : frame.gpus) text += gpu_rows(gpu);
  return text + mig_table(frame) + process_table(frame);
}

std::string format_smi_versions(const Frame& frame) {
  const SmiVersions versions = nvidia_versions(frame).value_or(SmiVersions());
  return fmt::format(
      "NVIDIA-SMI version  : {0}\nNVML version        : {1}\nDRIVER version      : {0}\nCUDA Version        : {2}\n",
      versions.driver, versions.library, versions.cuda);
}

}  // namespace gpuvane
