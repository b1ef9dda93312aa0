#include "stacks/stack_reader.h"

#include <algorithm>
#include <optional>
#include <string>

#include "base/hash.h"
#include "base/time.h"
#include "stacks/python_images.h"
#include "stacks/stack_decoder.h"

namespace gpuvane {
namespace {

// The usual limit on descriptors is 1,024.
constexpr std::ptrdiff_t kMostOpenProcesses = 256;

// A process that has only just started has not loaded its libraries yet, and any process may load Python later.
constexpr Duration kFirstPause = 50ms;
constexpr Duration kLongestPause = 30s;

// The auxiliary vector has addresses that are drawn anew at each exec. A descriptor alone would not always show an
// exec: one that was opened just after a vfork goes on reading the parent's memory.
std::optional<std::uint64_t> identify_program(int pid) {
  const auto vector = read_file(fmt::format("/proc/{}/auxv", pid), 1024);
  return vector && !vector->empty() ? std::optional(stable_hash(*vector)) : std::nullopt;
}

}  // namespace

struct StackReader::Process {
  struct Attached {
    std::optional<LiveMemory> memory;
    Address runtime;
    StackDecoder decoder;
  };

  std::optional<std::uint64_t> program;
  std::unique_ptr<Attached> python;
  SteadyTime last_read;

  // These apply while there is no `python`.
  std::optional<Error> refusal;
  SteadyTime next_try;
  Duration pause = kFirstPause;
};

StackReader::StackReader(MemoryOpener open_memory, bool keeps_files_open)
    : open_memory_(std::move(open_memory)), keeps_files_open_(keeps_files_open) {}
StackReader::StackReader(StackReader&&) noexcept = default;
StackReader& StackReader::operator=(StackReader&&) noexcept = default;
StackReader::~StackReader() = default;

Result<Stack> StackReader::main_thread(int pid) {
  const auto program = identify_program(pid);
  std::unique_ptr<Process>& process = processes_[pid];
  if (!process || process->program != program) {
    process = std::make_unique<Process>();
    process->program = program;
  }
  process->last_read = system_clock().steady();
  if (!process->python && process->last_read >= process->next_try) attach(pid, *process);
  if (process->refusal) return tl::unexpected(*process->refusal);
  if (!process->python) return Stack();

  Process::Attached& python = *process->python;
  if (!python.memory) {
    auto file = open_memory_(pid);
    if (!file) return propagate(file);
    python.memory.emplace(std::move(*file));
  }
  auto stack = python.decoder.main_thread(*python.memory);
  const bool is_same_program = stack || python.memory->value_at(python.runtime);
  if (!keeps_files_open_) python.memory.reset();
  if (is_same_program) return stack;
  forget(pid);
  return failure("it has ended, or has become another program");
}

void StackReader::forget(int pid) { processes_.erase(pid); }

void StackReader::attach(int pid, Process& process) {
  // The memory is opened first, so that it is of no later program than the addresses.
  auto file = open_memory_(pid);
  const PythonImages images = find_python_images(pid);
  process.refusal.reset();
  process.next_try = system_clock().steady() + process.pause;
  process.pause = std::min(2 * process.pause, kLongestPause);
  if (!file) {
    if (images.starts.empty() || images.has_python_name) process.refusal = file.error();
    return;
  }
  LiveMemory memory(std::move(*file));
  const auto python = find_interpreter(memory, images.starts);
  if (!python) process.refusal = python.error();
  if (!python || !*python) return;
  make_room();
  process.python = std::make_unique<Process::Attached>(
      Process::Attached{std::move(memory), (*python)->runtime, StackDecoder(**python)});
}

void StackReader::make_room() {
  const auto is_open = [](const auto& entry) { return entry.second && entry.second->python; };
  if (std::ranges::count_if(processes_, is_open) < kMostOpenProcesses) return;
  processes_.erase(std::ranges::min_element(
      processes_, {}, [&](const auto& entry) { return is_open(entry) ? entry.second->last_read : SteadyTime::max(); }));
}

}  // namespace gpuvane
