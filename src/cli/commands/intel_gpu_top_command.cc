#include "backends/drm/card.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/follow.h"
#include "cli/gpu_access.h"
#include "cli/output.h"
#include "dropin/intel_gpu_top_json.h"

namespace gpuvane {
namespace {

struct IntelGpu {
  Device device;
  drm::Card card;
};

// In the order of their PCI addresses.
std::vector<IntelGpu> intel_gpus(const Engine& engine) {
  std::vector<IntelGpu> gpus;
  for (const drm::Card& card : drm::list_cards(kernel::Path(engine.platform()))) {
    for (const Device& device : engine.devices()) {
      if (device.vendor == "intel" && device.pci == card.pci) gpus.push_back({device, card});
    }
  }
  return gpus;
}

// "vendor=8086,device=56a5,card=0", where `card` counts the GPUs that the rest leaves.
void apply_pci_filter(std::vector<IntelGpu>& gpus, std::string_view filter) {
  std::size_t place = 0;
  for (const std::string_view term : split(filter, ',')) {
    const auto sides = split(term, '=');
    const std::string value = lower_case(sides.back());
    const auto id = parse_integer<unsigned>(value.substr(value.starts_with("0x") ? 2 : 0), 16);
    if (sides.front() == "card") place = parse_integer<std::size_t>(value).value_or(gpus.size());
    std::erase_if(gpus, [&](const IntelGpu& gpu) {
      if (sides.front() == "vendor") return value != "intel" && id != gpu.card.vendor_id;
      if (sides.front() == "slot") return value != gpu.device.pci;
      if (sides.front() != "device") return !term.empty() && sides.front() != "card";
      return value != (gpu.device.is_integrated ? "integrated" : "discrete") && id != gpu.card.device_id;
    });
  }
  gpus.erase(gpus.begin(), gpus.begin() + std::min(place, gpus.size()));
}

// "drm:/dev/dri/card1" and "sys:/sys/devices/pci0000:00/0000:00:02.0" both end in something that names the GPU.
bool is_named_by(const IntelGpu& gpu, std::string_view filter) {
  const std::string_view last = filter.substr(filter.rfind('/') + 1);
  return last == gpu.device.pci || last.starts_with(fmt::format("pci-{}-", gpu.device.pci)) ||
         std::ranges::count(gpu.card.nodes, last) > 0 || filter == std::to_string(gpu.device.index);
}

Result<int> choose_intel_gpu(std::vector<IntelGpu> gpus, const std::optional<std::string>& filter) {
  if (!filter) {
    std::ranges::stable_sort(gpus, {}, [](const IntelGpu& gpu) { return gpu.device.is_integrated; });
  } else if (filter->starts_with("pci:")) {
    apply_pci_filter(gpus, filter->substr(4));
  } else {
    std::erase_if(gpus, [&](const IntelGpu& gpu) { return !is_named_by(gpu, *filter); });
  }
  if (gpus.empty()) return bad_input("no Intel GPU matches '{}'; -L lists them", printable(filter.value_or("")));
  return gpus.front().device.index;
}

std::string list_intel_gpus(const std::vector<IntelGpu>& gpus) {
  std::string text;
  for (const auto& [device, card] : gpus) {
    text += fmt::format("{:<24} {:<33} pci:slot={}\n", card.nodes.front(), device.name, device.pci);
    for (const std::string& node : std::span(card.nodes).subspan(1)) text += fmt::format("└─{}\n", node);
  }
  return text;
}

// The JSON has no place to say so.
void warn_of_hidden_load(const DeviceSample& gpu) {
  const Status status = gpu.metrics[Field::utilization_percent].status();
  if (gpu.state != DeviceState::ok || status == Status::ok) return;
  warn(fmt::format("{}; `gpuvane doctor` says why", status == Status::partial
                                                        ? "the engines' load leaves out other users' processes"
                                                        : "the engines' load is unknown for now, and is left out"));
}

Result<int> intel_gpu_top_main(const Arguments& arguments) {
  Duration period = 1s;
  std::optional<std::size_t> most;
  OptionReader options(arguments);
  options.read("period", period, [](const std::string& text) { return parse_interval(text + "ms"); });
  options.read("samples", most, parse_sample_count);
  if (!options.result()) return propagate(options.result());
  if (!arguments.flag("json") && !arguments.flag("list")) {
    return bad_input("intel-gpu-top prints only JSON: add -J. For a live view, run `gpuvane top`");
  }
  auto output = Output::open(arguments.text("output"), Privacy::open);
  if (!output) return propagate(output);

  const auto engine = start_engine();
  if (!engine) return propagate(engine);
  const std::vector<IntelGpu> gpus = intel_gpus(**engine);
  if (gpus.empty()) return failure("there is no Intel GPU; `gpuvane status` shows the others");
  if (arguments.flag("list")) return print(list_intel_gpus(gpus));
  const auto index = choose_intel_gpu(gpus, arguments.text("device"));
  if (!index) return propagate(index);

  std::size_t count = 0;
  SteadyTime last = system_clock().steady();
  const auto write = [&](const Frame& frame) {
    if (count == 0) warn_of_hidden_load(frame.gpus.front());
    const SteadyTime now = system_clock().steady();
    const std::string sample = format_intel_gpu_top(frame.gpus.front(), now - std::exchange(last, now));
    const auto delivered = output->write((count++ == 0 ? "[\n\n" : ",\n") + sample);
    return delivered.map([&](bool has_reader) { return has_reader && count != most; });
  };
  const Query query{.fields = intel_gpu_top_fields() | FieldSet{Field::utilization_percent}, .processes = true};
  return follow(**engine, {.gpus = {*index}, .query = query, .period = period}, write)
      .and_then([&] { return output->write(count == 0 ? "[]\n" : "\n]\n"); })
      .map([](bool /*delivered*/) { return kSuccess; });
}

}  // namespace

Command intel_gpu_top_command() {
  return {.name = "intel-gpu-top",
          .summary = "Print intel_gpu_top's JSON, without root",
          .examples =
              "  gpuvane intel-gpu-top -J -s 500 -o gpu.json\n"
              "  gpuvane intel-gpu-top -J -n 1 -d drm:/dev/dri/card1\n"
              "  ln -s \"$(command -v gpuvane)\" ~/.local/bin/intel_gpu_top\n",
          .options = {{"json", "", "Print JSON, the only format", 'J'},
                      {"period", "MS", "Milliseconds between samples (default: 1000)", 's'},
                      {"samples", "N", "Stop after this many", 'n'},
                      {"output", "FILE", "Write there instead of stdout", 'o'},
                      {"device", "FILTER", "drm:/dev/dri/card1, pci:slot=0000:03:00.0, pci:card=1 or sys:PATH", 'd'},
                      {"list", "", "List the Intel GPUs", 'L'}},
          .run = intel_gpu_top_main,
          .link_name = "intel_gpu_top"};
}

}  // namespace gpuvane
