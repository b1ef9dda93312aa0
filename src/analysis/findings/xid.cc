#include "analysis/findings/xid.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

namespace gpuvane {
namespace {

struct Cause {
  Severity severity;
  std::string_view evidence;
  std::string_view advice;
};

constexpr Cause kProgram{Severity::critical, "The program is the usual cause, and the card is usually sound.",
                         "Run the job under compute-sanitizer, or with CUDA_LAUNCH_BLOCKING=1, to find the kernel."};
constexpr Cause kCard{
    Severity::critical, "The card, its link or its driver is the usual cause, not the program.",
    "Restart from a checkpoint on another GPU, and tell the administrator: the card may need a reset."};
constexpr Cause kWear{Severity::warning, "The card has dealt with it, and results are not affected.",
                      "Tell the administrator, who may want to reset or test the card once it is free."};
constexpr Cause kConsequence{Severity::warning, "It follows from something else, such as another Xid or a killed job.",
                             "Look for an earlier error, here and in the kernel log (dmesg)."};
constexpr Cause kUnknownCause{Severity::warning, "gpuvane does not know this code.",
                              "Look it up in NVIDIA's Xid catalog, and read the kernel log (dmesg)."};

struct Xid {
  int code;
  std::string_view meaning;
  const Cause& cause;
};

// The codes that users meet most. NVIDIA's catalog is at docs.nvidia.com/deploy/xid-errors.
constexpr std::array<Xid, 25> kXids{{
    {8, "the GPU stopped making progress on its work", kProgram},
    {13, "a kernel hit an exception, such as a bad address or instruction", kProgram},
    {31, "a kernel touched memory that is not mapped", kProgram},
    {32, "commands reached the GPU corrupted", kCard},
    {43, "the GPU stopped a program after a fault in it", kProgram},
    {45, "the driver cleared away a program's unfinished work", kConsequence},
    {48, "memory had a double-bit error that ECC cannot correct", kCard},
    {61, "an internal microcontroller hit a breakpoint", kCard},
    {62, "an internal microcontroller halted", kCard},
    {63, "faulty memory was marked for replacement", kWear},
    {64, "faulty memory could not be marked for replacement", kCard},
    {68, "the video decoder hit an exception", kProgram},
    {69, "the graphics engine was given an illegal command", kProgram},
    {74, "an NVLink connection failed", kCard},
    {79, "the GPU has fallen off the bus", kCard},
    {92, "ECC is correcting single-bit errors at a high rate", kWear},
    {94, "an uncorrectable memory error was contained to one program", kCard},
    {95, "an uncorrectable memory error could not be contained to one program", kCard},
    {109, "a switch between contexts timed out", kProgram},
    {119, "the GPU's system processor (GSP) did not answer in time", kCard},
    {120, "the GPU's system processor (GSP) failed", kCard},
    {121, "the link to the CPU had errors, which were corrected", kWear},
    {140, "an uncorrectable memory error escaped the driver's handling", kCard},
    {143, "the GPU failed to initialize", kCard},
    {154, "the driver changed what it advises to recover the GPU", kConsequence},
}};

Xid look_up_xid(int code) {
  const auto found = std::ranges::find(kXids, code, &Xid::code);
  return found != kXids.end() ? *found : Xid{code, "the driver reported an error", kUnknownCause};
}

}  // namespace

std::string_view xid_meaning(int code) { return look_up_xid(code).meaning; }

Finding xid_finding(int gpu, const SamplePosition& now, int code, bool is_shared) {
  const Xid xid = look_up_xid(code);
  const bool may_be_anothers = is_shared && &xid.cause == &kProgram;
  return {.kind = FindingKind::xid,
          .severity = xid.cause.severity,
          .gpu = gpu,
          .span = {now, now},
          .message = fmt::format("Xid {} on GPU {}: {}{}", code, gpu, xid.meaning,
                                 may_be_anothers ? "; it may be another job's" : ""),
          .evidence = fmt::format(
              "The driver raised Xid {}. {}{}", code, xid.cause.evidence,
              may_be_anothers ? " Other processes were on the card too, and the driver does not say whose error it was."
                              : ""),
          .advice = std::string(xid.cause.advice),
          .figures = {{"xid", code}},
          .subject = code};
}

}  // namespace gpuvane
