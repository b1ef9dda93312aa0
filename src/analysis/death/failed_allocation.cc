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

}  // namespace

void explain_failed_allocation(const FailedAllocation& failure, bool has_leaked, Finding& finding) {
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
  if (has_leaked) {
    finding.cause = "Its memory leaked until too little was free. ";
    finding.advice = "Mend the leak, which has a finding of its own.";
  } else {
    finding.cause.clear();
  }
  if (finding.is_fragmentation == true) {
    finding.cause +=
        fmt::format("Fragmentation was the cause: {} was free inside the allocator, but in pieces that were too small.",
                    describe_mib(*stranded));
    finding.advice =
        fmt::format("Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or pad inputs to a few sizes.{}{}",
                    has_leaked ? " " : "", has_leaked ? finding.advice : "");
  } else {
    if (!has_leaked) {
      finding.cause = card_had_room ? "The card had room, so the process may have met a limit of its own, such as "
                                      "set_per_process_memory_fraction(). "
                                    : "It asked for more than was free. ";
    }
    finding.cause += stranded ? "Fragmentation was not the cause." : "How much was lost to fragmentation is not known.";
  }

  finding.evidence = fmt::format("At that moment live tensors held {}", describe_mib(allocator.allocated_mib));
  if (allocator.reserved_mib)
    finding.evidence += fmt::format(" of the {} reserved", describe_mib(*allocator.reserved_mib));
  if (stranded) finding.evidence += fmt::format(", and {} was fragmented", describe_mib(*stranded));
  finding.evidence += failure.free_mib ? fmt::format(". The card had {} free.", describe_mib(free_mib)) : ".";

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
