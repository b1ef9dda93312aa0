#include "analysis/death/failed_allocation.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/units.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostLinesAtFailure = 10;

// Some memory is always lost between blocks. Where it is less than this share, a small request would have fitted into
// it, but the next would have failed all the same.
constexpr double kLeastFragmentedShare = 0.05;
// A job that leaks would soon have failed without its fragments too, unless they are what grows.
constexpr double kLeastFragmentedShareInLeak = 0.25;

// The allocator has given back every wholly free segment before it fails, so the rest of its free memory is fragments.
std::optional<double> stranded_mib(const AllocatorReading& allocator) {
  if (allocator.fragmented_mib || !allocator.reserved_mib) return allocator.fragmented_mib;
  return std::max(*allocator.reserved_mib - allocator.allocated_mib, 0.0);
}

std::string describe_request(double mib) { return with_unit(mib, "MiB", mib < 10 ? 2 : 0); }

std::string describe_allocator_at(const FailedAllocation& failure) {
  const AllocatorReading& allocator = failure.allocator;
  std::string text = fmt::format("At that moment live tensors held {}", describe_mib(allocator.allocated_mib));
  if (allocator.reserved_mib) text += fmt::format(" of the {} reserved", describe_mib(*allocator.reserved_mib));
  if (const auto stranded = stranded_mib(allocator))
    text += fmt::format(", and {} was fragmented", describe_mib(*stranded));
  return text + (failure.free_mib ? fmt::format(". The card had {} free.", describe_mib(*failure.free_mib)) : ".");
}

// Otherwise the lines would pass for all that was live, although gradients, for one, are never among them.
std::string describe_memory_without_line(const AllocatorReading& allocator) {
  constexpr double kLeastShareToTell = 0.1;
  if (!allocator.lines || allocator.lines->size() >= kMostMemoryLines) return "";
  double mib = allocator.allocated_mib;
  for (const LineMemory& line : *allocator.lines) mib -= line.mib;
  if (mib <= std::max(kLeastShareToTell * allocator.allocated_mib, 1.0)) return "";
  return fmt::format(
      " No line is known for {} of the live tensors, as for those from the backward pass or from before the probe "
      "started.",
      describe_mib(mib));
}

}  // namespace

std::string advice_for_fatal_leak(const Finding& leak) {
  return fmt::format("Fix the leak{}, which has a finding of its own.",
                     leak.where ? " at " + describe_frame(*leak.where) : "");
}

void explain_failed_allocation(const FailedAllocation& failure, const Finding* leak, std::optional<double> capacity_mib,
                               Finding& finding) {
  const bool exceeds_capacity = capacity_mib && failure.requested_mib > *capacity_mib;
  const bool has_leaked = leak != nullptr && !exceeds_capacity;
  const AllocatorReading& allocator = failure.allocator;
  const auto stranded = stranded_mib(allocator);
  const double free_mib = failure.free_mib.value_or(0);
  const bool card_had_room = free_mib > 1.1 * failure.requested_mib + 64;
  if (stranded) {
    const double least_share = has_leaked ? kLeastFragmentedShareInLeak : kLeastFragmentedShare;
    finding.is_fragmentation = *stranded + (card_had_room ? 0 : free_mib) >= failure.requested_mib &&
                               *stranded >= least_share * (*stranded + allocator.allocated_mib);
  }

  finding.message += fmt::format(" when it asked for {}", describe_request(failure.requested_mib));
  if (failure.where) {
    finding.where = failure.where;
    finding.message += " at " + describe_frame(*failure.where);
  }
  finding.cause.clear();
  if (has_leaked) {
    finding.cause = "Its memory leaked until too little was free. ";
    finding.advice = advice_for_fatal_leak(*leak);
  }
  if (exceeds_capacity) {
    finding.cause = fmt::format("That one request is larger than all {} of the memory.", describe_mib(*capacity_mib));
    finding.advice =
        "Check the shapes in that call, as an unintended broadcast can make a huge tensor. If they are right, compute "
        "it in chunks or use a smaller batch.";
  } else if (finding.is_fragmentation == true) {
    finding.cause +=
        fmt::format("Fragmentation was the cause: {} was free inside the allocator, but in pieces that were too small.",
                    describe_mib(*stranded));
    finding.advice = "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or pad inputs to a few sizes." +
                     (has_leaked ? ' ' + finding.advice : "");
  } else {
    if (!has_leaked) {
      finding.cause = card_had_room ? "The card had room, so the process may have met a limit of its own, such as "
                                      "set_per_process_memory_fraction(). "
                                    : "It asked for more than was free. ";
    }
    finding.cause += stranded ? "Fragmentation was not the cause." : "How much was lost to fragmentation is not known.";
  }

  finding.evidence = describe_allocator_at(failure) + describe_memory_without_line(allocator);

  finding.figures.insert(finding.figures.end(), {{"requested_mib", failure.requested_mib},
                                                 {"free_mib", failure.free_mib},
                                                 {"allocated_mib", allocator.allocated_mib},
                                                 {"reserved_mib", allocator.reserved_mib},
                                                 {"fragmented_mib", stranded}});
  if (!allocator.lines) return;
  for (const LineMemory& line :
       std::span(*allocator.lines).first(std::min(allocator.lines->size(), kMostLinesAtFailure)))
    finding.memory_lines.push_back({line, std::nullopt});
}

}  // namespace gpuvane
