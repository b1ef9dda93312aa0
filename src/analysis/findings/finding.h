#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/sample_position.h"

namespace gpuvane {

// Within one severity, an earlier kind is the more serious.
enum class FindingKind {
  device_lost,
  xid,
  unresponsive,
  memory_leak,
  near_oom,
  imbalance,
  starved,
  throttled,
  neighbour,
  memory_spike,
  idle,
};

std::string_view kind_name(FindingKind kind);
std::span<const std::string_view> all_kind_names();
std::optional<FindingKind> find_kind(std::string_view name);

enum class Severity {
  critical,  // the job failed, or soon will
  warning,   // it costs time or memory, or spoils a measurement
  info,      // healthy runs do this too
};

std::string_view severity_name(Severity severity);

// A number that a finding rests on, under its JSON key.
struct Figure {
  std::string_view key;
  std::optional<double> value;
};

// The process that a finding is about.
struct ProcessRef {
  int pid = 0;
  std::shared_ptr<const ProcessIdentity> identity;  // may be null
};

// Something that happened on one GPU and is worth the user's attention.
struct Finding {
  FindingKind kind;
  Severity severity = Severity::info;
  int gpu = 0;
  Span span;
  std::string message;   // one line, with no full stop
  std::string evidence;  // sentences: what was seen
  std::string advice;    // sentences: what to try
  std::vector<Figure> figures;
  std::optional<ProcessRef> process;

  // For folding repeats: findings of one kind, GPU and subject fold into the one of greatest weight.
  int subject = 0;
  double weight = 0;
  std::uint64_t count = 1;
  Span repeats;  // from the start of the first to the start of the last, if count > 1

  std::optional<double> figure(std::string_view key) const;
};

// "42 s", or "42 samples" in a log without times.
std::string describe_length(const Span& span);

// "40210 MiB"
std::string describe_mib(double mib);

// 0.25 is "25%".
std::string describe_share(double share);

// "python (pid 4242, user ml)"
std::string describe_process(const ProcessRef& process);

}  // namespace gpuvane
