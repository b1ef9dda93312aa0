#include "report/summary/probe_report.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "report/stack_json.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostAllocatorRows = 32;
constexpr std::size_t kMostLinesOfAllocator = 10;

std::string allocator_owner(const AllocatorUse& use) {
  const std::string name = use.rank ? fmt::format("rank {}", *use.rank) : use.name;
  return name.empty() ? fmt::format("pid {}", use.pid) : fmt::format("{} (pid {})", name, use.pid);
}

}  // namespace

Table allocator_table(const Summary& summary) {
  Table table(
      {{"Process"}, {"Device"}, {"Max Allocated"}, {"Max Reserved"}, {"Max Fragmented"}, {"Retries"}, {"Failed"}});
  if (!summary.probe) return table;
  std::vector<const AllocatorUse*> shown;
  for (const AllocatorUse& use : summary.probe->allocators) shown.push_back(&use);
  if (shown.size() > kMostAllocatorRows) {
    std::ranges::stable_sort(shown, std::greater(), [](const AllocatorUse* use) { return use->allocated_mib.peak(); });
    shown.resize(kMostAllocatorRows);
    std::ranges::sort(shown);
  }
  for (const AllocatorUse* use : shown) {
    // Only PyTorch tells the probe of an allocation that fails.
    const bool counts_failures = use->framework == Framework::pytorch;
    table.add({allocator_owner(*use), use->gpu ? fmt::format("GPU {}", *use->gpu) : "unknown",
               with_unit(use->allocated_mib.peak(), "MiB"), with_unit(use->reserved_mib.peak(), "MiB"),
               with_unit(use->fragmented_mib.peak(), "MiB"),
               use->retries ? std::to_string(*use->retries) : std::string(kUnknown),
               counts_failures ? std::to_string(use->failures) : std::string(kUnknown)});
  }
  return table;
}

std::vector<std::string> probe_caveats(const Summary& summary) {
  std::vector<std::string> notes;
  if (!summary.probe) return notes;
  const ProbeSummary& probe = *summary.probe;
  for (const std::string& problem : probe.problems) {
    const std::string note = problem.starts_with("the probe ") ? 'T' + problem.substr(1) : "Probe: " + problem;
    notes.push_back(note.ends_with('.') ? note : note + '.');
  }
  if (probe.allocators.empty() && probe.problems.empty())
    notes.emplace_back("Probe: no process was seen to use a GPU through PyTorch or JAX.");
  if (std::ranges::any_of(probe.allocators, [](const AllocatorUse& use) { return !use.gpu; }))
    notes.emplace_back("Probe: the card of a process could not be told, so its tensors were not judged for leaks.");
  const std::size_t left_out =
      probe.allocators.size() - std::min(probe.allocators.size(), kMostAllocatorRows) + probe.forgotten_allocators;
  if (left_out > 0) notes.push_back(fmt::format("Probe: the table leaves out {}.", count_of(left_out, "smaller row")));
  return notes;
}

void write_line_memory_members(JsonWriter& json, const LineMemory& line) {
  write_line_members(json, line.where);
  json.integer("blocks", line.blocks);
  json.number("mib", line.mib);
}

void write_probe_members(JsonWriter& json, const ProbeSummary& probe) {
  json.array("problems", probe.problems, [&](const std::string& problem) { json.string("", problem); });
  json.objects("allocators", probe.allocators, [&](const AllocatorUse& use) {
    const bool is_pytorch = use.framework == Framework::pytorch;
    json.integer("pid", use.pid);
    json.string_or_null("name", use.name);
    json.number("rank", use.rank);
    json.number("gpu", use.gpu);
    json.string("framework", is_pytorch ? "pytorch" : "jax");
    json.number("max_allocated_mib", use.allocated_mib.peak());
    json.number("max_reserved_mib", use.reserved_mib.peak());
    json.number("max_fragmented_mib", use.fragmented_mib.peak());
    json.number("retries", use.retries);
    json.number("failed_allocations", is_pytorch ? std::optional(use.failures) : std::nullopt);
    if (!use.lines) return json.null("memory_lines");
    json.objects("memory_lines", std::span(*use.lines).first(std::min(use.lines->size(), kMostLinesOfAllocator)),
                 [&](const LineMemory& line) { write_line_memory_members(json, line); });
  });
}

}  // namespace gpuvane
