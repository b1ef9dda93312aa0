#include "analysis/leak/card_leak_finding.h"

#include <array>
#include <cmath>

#include <fmt/ranges.h>

#include "analysis/leak/leak_finding.h"

namespace gpuvane {
namespace {

struct LayerWords {
  std::string_view name;
  std::string_view holder;  // comes before the process
  std::string_view cause;
  std::string_view advice;
};

// In the order of LeakLayer.
constexpr std::array<LayerWords, 4> kLayerWords{{
    {"tensors", "the live tensors of", "The job keeps tensors that it no longer needs, or caches them with no limit.",
     "Look for a list, a dict or a running total that keeps them, which may be far from where they were made. Keep "
     ".item() or a copy on the CPU instead. A loss or an output that is kept without .detach() keeps its whole graph."},
    {"cache", "the allocator's cache in",
     "Live tensors do not explain it. The allocator keeps ever more freed blocks, as it does when sizes keep changing. "
     "PyTorch gives them back when it runs short, but other processes cannot have them.",
     "Pad inputs to a few sizes, or set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."},
    {"fragmentation", "the fragmented memory of",
     "Live tensors do not explain it. Ever more free memory lies between live blocks, where the allocator can neither "
     "give it back nor use it for a larger tensor.",
     "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or pad inputs to a few sizes."},
    {"outside", "the memory outside the allocator of",
     "The framework's allocator does not explain it. Something else in the process takes memory from the driver.",
     "Look for what is made again and again: CUDA graphs, compiled kernels, process groups, cuDNN or cuFFT plans for "
     "new shapes, and arrays of another library or of an extension."},
}};

constexpr std::string_view kAdviceWithoutProbe =
    "Look for tensors that outlive their step, such as losses or outputs kept without .item() or .detach(), and for "
    "caches with no limit. For PyTorch, `gpuvane monitor --probe` names the line.";

std::string describe_layers(const LeakSource& source) {
  std::vector<std::string> rates;
  const auto add = [&](std::string_view name, std::optional<double> mib_per_s) {
    if (mib_per_s) rates.push_back(fmt::format("{} by {}", name, describe_mib_per_min(*mib_per_s * 60)));
  };
  // Where lines are named, they tell the first of these better.
  if (source.lines.empty()) add("live tensors changed", source.allocated_mib_per_s);
  add("reserved memory changed", source.reserved_mib_per_s);
  if (source.layer != LeakLayer::tensors) add("fragmented memory changed", source.fragmented_mib_per_s);
  return rates.empty() ? "" : fmt::format(" In that time {}.", fmt::join(rates, ", "));
}

}  // namespace

Finding card_leak_finding(const Scope& scope, const Leak& leak, const std::optional<ProcessRef>& process,
                          const std::optional<LeakSource>& source) {
  const LayerWords* const layer = source ? &kLayerWords.at(static_cast<std::size_t>(source->layer)) : nullptr;
  const HeldLine* const line = source && !source->lines.empty() ? &source->lines.front() : nullptr;
  LeakWords words{.heading = "Memory leak on " + scope.name(),
                  .holder = process ? describe_process(*process) : "use",
                  .container = fmt::format("the {}", scope.noun())};
  if (layer != nullptr) words.holder = fmt::format("{} {}", layer->holder, words.holder);
  if (line != nullptr) words.heading += " at " + describe_frame(line->memory.where);

  Finding finding = leak_finding(FindingKind::memory_leak, leak, words);
  finding.process = process;
  finding.text_figures.push_back({"layer", layer != nullptr ? std::optional(std::string(layer->name)) : std::nullopt});
  if (leak.phase) finding.cause = fmt::format("Memory that is taken in '{}' is not given back.", leak.phase->name);
  finding.advice = layer != nullptr ? layer->advice : kAdviceWithoutProbe;
  if (layer == nullptr) return finding;
  finding.leak_layer = source->layer;

  finding.cause += fmt::format("{}{}", finding.cause.empty() ? "" : " ", layer->cause);
  finding.evidence += describe_layers(*source);
  // A cache that fills the card does not end the job.
  if (source->layer == LeakLayer::cache) finding.severity = Severity::warning;
  if (line != nullptr) finding.where = line->memory.where;
  finding.memory_lines = source->lines;
  return finding;
}

}  // namespace gpuvane
