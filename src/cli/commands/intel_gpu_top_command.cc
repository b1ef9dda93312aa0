#include "backends/drm/backend.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/follow.h"
#include "cli/gpu_access.h"
#include "cli/output.h"
#include "dropin/intel_gpu_top_devices.h"
#include "dropin/intel_gpu_top_output.h"

namespace gpuvane {
namespace {

Result<IntelGpuTopStyle> read_intel_style(const Arguments& arguments) {
  using enum IntelGpuTopStyle::Format;
  const bool is_legacy = arguments.flag("legacy");
  IntelGpuTopStyle style{.numbers_engines = is_legacy || arguments.flag("physical"), .has_brackets = !is_legacy};
  bool has_format_flag = false;
  for (const auto& [name, format] : {std::pair("text", text), {"csv", csv}, {"json", json}}) {
    if (!arguments.flag(name)) continue;
    // A flag wins over a format in the configuration.
    const bool is_flag = arguments.was_given(name);
    if (is_flag && has_format_flag) return bad_input("give only one of -J, -l and -c");
    if (!has_format_flag) style.format = format;
    has_format_flag |= is_flag;
  }
  return style;
}

Result<int> intel_gpu_top_main(const Arguments& arguments) {
  Duration period = 1s;
  std::optional<std::size_t> sample_count;
  OptionReader options(arguments);
  options.read("period", period, parse_interval_ms);
  options.read("samples", sample_count, parse_sample_count);
  if (!options.result()) return propagate(options.result());
  const auto style = read_intel_style(arguments);
  if (!style) return propagate(style);
  auto output = Output::open(arguments.text("output"), Privacy::open);
  if (!output) return propagate(output);

  // Starting NVML would wake a laptop's sleeping NVIDIA card.
  const auto engine = start_engine({.backends = {drm::find_devices}});
  if (!engine) return failure("there is no Intel GPU ({}); `gpuvane status` shows the others", engine.error().message);
  const std::vector<IntelGpu> gpus = find_intel_gpus((*engine)->platform(), (*engine)->devices());
  if (gpus.empty()) return failure("there is no Intel GPU; `gpuvane status` shows the others");
  if (arguments.flag("list")) return print(format_intel_gpu_list(gpus));
  const auto index = choose_intel_gpu(gpus, arguments.text("device"));
  if (!index) return propagate(index);

  const Clock& clock = (*engine)->clock();
  IntelGpuTopOutput samples(*style, clock.steady());
  const auto write = [&](const Frame& frame) {
    const DeviceSample& gpu = frame.gpus.front();
    if (const auto caveat = explain_hidden_load(gpu); caveat && samples.size() == 0) warn(*caveat);
    const auto delivered = output->write(samples.add(gpu, clock.steady()));
    return delivered.map([&](bool has_reader) { return has_reader && samples.size() != sample_count; });
  };
  const Query query{.fields = intel_gpu_top_fields(), .processes = true};
  return follow(**engine, {.gpus = {*index}, .query = query, .period = period}, write)
      .and_then([&] { return output->write(samples.ending()); })
      .map([](bool /*delivered*/) { return kSuccess; });
}

}  // namespace

Command intel_gpu_top_command() {
  return {
      .name = "intel-gpu-top",
      .summary = "Print what intel_gpu_top prints, without root",
      .examples =
          "  gpuvane intel-gpu-top -J -s 500 -o gpu.json\n"
          "  gpuvane intel-gpu-top -J -n 1 -d drm:/dev/dri/card1\n"
          "  ln -s \"$(command -v gpuvane)\" ~/.local/bin/intel_gpu_top\n",
      .options = {{"json", "", "Print JSON", 'J'},
                  {"text", "", "Print columns of text (the default)", 'l'},
                  {"csv", "", "Print CSV", 'c'},
                  {"legacy", "", "Print as version 1.26 did: JSON without brackets, and engines with numbers"},
                  {"physical", "", "Give each class of engines a number, as in Video/0", 'p'},
                  // It changes only the real tool's live view.
                  {"memory-regions", "", "", 'm'},
                  {"period", "MS", "Milliseconds between samples (default: 1000)", 's'},
                  {"samples", "N", "Stop after N samples", 'n'},
                  {"output", "FILE", "Write to FILE instead of stdout", 'o'},
                  {"device", "FILTER",
                   "The GPU to show: drm:/dev/dri/card1, pci:slot=0000:03:00.0, pci:card=1, sys:PATH or sriov", 'd'},
                  {"list", "", "List the Intel GPUs", 'L'}},
      .run = intel_gpu_top_main,
      .link_name = "intel_gpu_top"};
}

}  // namespace gpuvane
