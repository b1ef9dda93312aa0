#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/findings/finding_kinds.h"
#include "analysis/sample_position.h"
#include "analysis/scope.h"

namespace gpuvane {

enum class Severity {
  critical,  // the job failed, or soon will
  warning,   // it costs time or memory, or spoils a measurement
  info,      // healthy runs do this too
};

std::string_view severity_name(Severity severity);

enum class DeathCause { unknown, gpu_oom, host_oom, signal, gpu_fault };

// The part of a process's GPU memory that leaks.
enum class LeakLayer {
  tensors,        // the job keeps them alive
  cache,          // the allocator keeps whole segments that are free
  fragmentation,  // the allocator cannot give back segments that are partly in use
  outside,        // the process took it from the driver by other means
};

// A number that a finding rests on, with the key under which JSON gives it. It is only ever written out.
struct Figure {
  std::string_view key;
  std::optional<double> value;
};

// The same for a word or a sentence, such as the `cause`. JSON gives null for one that has no text.
struct TextFigure {
  std::string_view key;
  std::optional<std::string> text;
};

// A line of the user's code, with the share of the stacks in which it was the innermost of the user's own.
struct LineShare {
  StackFrame frame;
  double share = 0;
};

// A line of the user's code, with the live blocks that were allocated there.
struct HeldLine {
  LineMemory memory;
  std::optional<double> mib_per_min;  // how fast they grew, in a leak
};

// The process that a finding is about.
struct ProcessRef {
  int pid = 0;
  std::shared_ptr<const ProcessIdentity> identity;  // may be null
  std::string instance;                             // the UUID of its compute instance, if it runs in one
};

inline ProcessRef refer_to(const Process& process) { return {process.pid, process.identity, process.instance}; }

// Something that happened on one card or instance, or to the whole job, and is worth the user's attention.
struct Finding {
  FindingKind kind;
  Severity severity = Severity::info;
  std::optional<int> gpu;                       // empty if it is about no one card
  std::shared_ptr<const InstanceRef> instance;  // null if it is about the whole card
  Span span;
  std::string message;  // one line that names the GPU or the job, with no full stop
  // A few words in the present tense that name neither the GPU nor the process, for a live screen: "leaking 35 MiB/min,
  // full in 2 h". Every finding that holds at present has them.
  std::string brief;
  std::string cause;     // sentences that say why it happened, or empty if that is not known
  std::string evidence;  // sentences that say what was seen
  std::string advice;    // sentences that say what to try
  std::vector<Figure> figures;
  std::vector<TextFigure> text_figures;
  std::optional<ProcessRef> process;
  std::optional<StackFrame> where;        // the line of the user's code that is at fault
  std::vector<LineShare> lines;           // where the process at fault spent the lost time, the largest share first
  std::vector<HeldLine> memory_lines;     // those that grew fastest in a leak, or held the most when memory ran out
  std::optional<bool> is_fragmentation;   // whether that is why memory ran out
  std::optional<DeathCause> death_cause;  // of `died`
  std::optional<LeakLayer> leak_layer;    // of `memory_leak`, if a probe told it
  std::vector<int> suspect_ranks;
  std::vector<ProcessStack> stacks;
  bool explains_exit = false;             // it rests on how the command ended, so it could not have been shown live
  std::optional<FindingKind> symptom_of;  // beside a finding of this kind it adds nothing, and is left out

  // Repeated findings of one kind, scope and subject are folded into the one with the greatest weight.
  int subject = 0;  // tells apart findings of one kind that must not be folded together, such as two Xid codes
  double weight = 0;
  std::uint64_t count = 1;  // how many findings this one stands for
  Span repeats;             // from the start of the first to the start of the last, if count > 1

  std::optional<Scope> scope() const { return gpu ? std::optional(Scope{*gpu, instance}) : std::nullopt; }
  std::optional<int> gpu_instance() const { return instance ? std::optional(instance->gpu_instance) : std::nullopt; }
};

// What happens in an instance also shows in the figures of its card. This tells whether `of_card` is such a second
// report of `of_instance`: it has the same kind, overlaps it in time, and names no other process.
bool repeats_instance_finding(const Finding& of_card, const Finding& of_instance);

// Whether `other` is of the kind that the finding is a symptom of, on the same card at the same time.
bool is_symptom_of(const Finding& finding, const Finding& other);

// "42 s", or "42 samples" in a log without times.
std::string describe_length(const Span& span);

// The same in one unit, "12 min", for a length that grows while it is shown.
std::string describe_length_so_far(const Span& span);

// "40210 MiB"
std::string describe_mib(double mib);

// "35.2 MiB/min"
std::string describe_mib_per_min(double rate);

// "1 core", "0.35 cores"
std::string describe_cores(double cores);

// 0.25 is "25%".
std::string describe_share(double share);

// "python (pid 4242, user ml)"
std::string describe_process(const ProcessRef& process);

}  // namespace gpuvane
