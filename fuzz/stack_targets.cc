#include <array>

#include "monitor/probe/probe_cards.h"
#include "monitor/probe/probe_roll.h"
#include "stacks/python_images.h"
#include "support/saved_memory.h"
#include "target.h"

namespace gpuvane::fuzz {
namespace {

// The input is the whole memory of a process. tests/stacks/decoder_test.cc makes the seeds.
void fuzz_python_memory(std::string_view input) {
  for (const bool is_endless : {false, true}) {
    const SavedMemory memory(input, is_endless);
    const auto stack = stack_in(memory);
    require(memory.was_cheap());
    if (!succeeded(stack)) continue;
    require(stack->size() <= kMostStackFrames);
    for (const StackFrame& frame : *stack) {
      require_printable(frame.file);
      require_printable(frame.function);
      require(frame.line >= 0);
    }
  }
}

// The first line is the path of the program, and the others are those of /proc/PID/maps.
void fuzz_maps(std::string_view input) {
  PythonImageCollector collector{std::string(take_line(input))};
  for (const std::string_view line : split(input, '\n')) collector.add(line);
}

void require_probed_place(const std::optional<StackFrame>& place) {
  if (!place) return;
  require_printable(place->file);
  require_printable(place->function);
  require(place->line >= 0);
}

// The input is one datagram from a probe.
void fuzz_probe_message(std::string_view input) {
  const auto message = parse_probe_message(input);
  if (!message) return;
  require_printable(message->problem);
  require_printable(ProbeRoll().problems(message->problem).at(0));
  if (message->error) require_printable(message->error->text);
  if (message->error) require_probed_place(message->error->where);
  if (message->failure) require_probed_place(message->failure->where);
  const auto reading = message->failure ? message->failure->allocator : message->reading;
  if (!reading) return;
  require(reading->allocated_mib >= 0 && reading->reserved_mib.value_or(0) >= 0);
  if (reading->lines) {
    require(reading->lines->size() <= kMostMemoryLines);
    for (const LineMemory& line : *reading->lines) require_probed_place(line.where);
  }
  for (const char* vendor : {"nvidia", "amd"}) {
    const ProbeCards cards({{.index = 0, .vendor = vendor}, {.index = 1, .uuid = "GPU-a1", .vendor = vendor}}, {}, {});
    const int card = cards.find(message->pid, message->device, /*is_only_device=*/true).value_or(0);
    require(card == 0 || card == 1);
  }
}

constexpr auto kStackTargets = std::to_array<Target>(
    {{"python_memory", fuzz_python_memory}, {"maps", fuzz_maps}, {"probe_message", fuzz_probe_message}});

}  // namespace

std::span<const Target> stack_targets() { return kStackTargets; }

}  // namespace gpuvane::fuzz
