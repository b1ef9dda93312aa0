#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "backends/nvml/driver_process/protocol.h"
#include "base/text.h"
#include "base/units.h"
#include "launch/ledger/ledger.h"
#include "launch/placement/decision.h"
#include "launch/placement/placement.h"
#include "launch/slurm/client.h"
#include "launch/submit/job_note.h"
#include "launch/submit/schedule.h"
#include "launch/sweep/journal/journal.h"
#include "launch/sweep/journal/state.h"
#include "launch/sweep/keeper/order.h"
#include "launch/sweep/plan/placeholder_check.h"
#include "launch/sweep/setup/job_file.h"
#include "options/toml_file.h"
#include "process/shell_line.h"
#include "process/shell_scanner.h"
#include "target.h"

namespace gpuvane::fuzz {
namespace {

void journal(std::string_view input) {
  SweepState state;
  for (const std::string_view line : split(input, '\n')) {
    const auto record = decode_message(line);
    if (!record) continue;
    std::string written = encode_message(*record);
    written.pop_back();
    require(decode_message(written) == record);
    const auto number = state.apply(*record);
    if (!succeeded(number)) return;
    if (!*number) continue;
    state.plan().line_of(**number);
    if (const auto& start = state.job(**number).start) require_printable(start->gpus.text + start->node);
    if (const auto& end = state.job(**number).end) require_printable(end->cause + end->last_error + end->last_line);
  }
  std::size_t jobs = 0;
  for (std::size_t i = 0; i < kJobStateNames.names.size(); ++i) jobs += state.count(static_cast<JobState>(i));
  require(jobs == state.size() && jobs <= kMaxJobs);
  require(state.mean_run_time().value_or(0s) >= 0s);
}

// The first line is a --param, and the rest a file of commands.
void sweep_plan(std::string_view input) {
  const auto parameter = parse_parameter(take_line(input));
  const auto lines = parse_shell_lines(input);
  if (!succeeded(parameter) || !succeeded(lines)) return;
  const Plan plan{.parameters = {*parameter}, .shell_lines = *lines};
  if (!succeeded(plan.check())) return;
  const auto warn = [](std::string_view text) { require_printable(text); };
  succeeded(check_placeholders(plan, warn));
  succeeded(check_placeholders({.parameters = plan.parameters, .command = *lines}, warn));
  for (const JobNumber job : {JobNumber{1}, plan.size()}) {
    plan.line_of(job);
    plan.command_of(job, {});
  }
  if (plan.size() > 1000) return;

  SweepState resumed;
  for (const std::string written = plan_records(plan); const std::string_view line : split(written, '\n')) {
    if (const auto record = decode_message(line)) require(resumed.apply(*record).has_value());
  }
  require(resumed.has_plan() && resumed.plan() == plan);
}

void commands_file(std::string_view input) {
  const Fd file(open(std::filesystem::temp_directory_path().c_str(), O_TMPFILE | O_RDWR, 0600));
  require(write(file.get(), input.data(), input.size()) == std::ssize(input));
  if (const auto lines = read_shell_lines(fmt::format("/proc/self/fd/{}", file.get())); succeeded(lines)) {
    for (const std::string& line : *lines) require(line.find('\0') == std::string::npos);
  }
}

void keeper_order(std::string_view input) {
  auto [launcher, keeper] = MessageChannel::make_pair().value();
  require(write(launcher.descriptor(), input.data(), input.size()) == std::ssize(input));
  launcher.close();
  const auto first = receive_order(std::move(keeper));
  if (!first) return;

  auto [sender, receiver] = MessageChannel::make_pair().value();
  send_order(sender, *first);
  const KeeperOrder second = receive_order(std::move(receiver)).value();
  const auto fields = [](const KeeperOrder& sent) {
    const JobOrder& order = sent.order;
    const DiagnosisOptions& diagnosis = order.diagnosis;
    return std::tie(sent.shown_command, sent.reservation, order.directory, order.job, order.gpus, order.timeout,
                    order.records, order.metrics, order.command.arguments, order.command.environment,
                    diagnosis.hang_after, diagnosis.reads_stacks, diagnosis.ends_hung, diagnosis.probes,
                    diagnosis.notify);
  };
  require(fields(second) == fields(*first));
}

void toml(std::string_view input) { succeeded(parse_toml_entries(input, "sweep.toml")); }

// Whatever the line, its pieces are all of it, and no value gets into the text that the shell parses.
void shell_line(std::string_view line) {
  const std::string value("\0value", 6);
  const Placeholders values{{"v", value}};
  std::string joined;
  for (const ShellPiece& piece : scan_shell_line(line, values)) joined += piece.text;
  require(joined == line);
  if (line.find('\0') == std::string_view::npos)
    require(fill_shell_line(line, values).text.find('\0') == std::string::npos);
}

Frame two_cards() {
  Frame frame;
  for (const int index : {0, 1}) {
    DeviceSample gpu{.device = std::make_shared<Device>(Device{.index = index, .uuid = fmt::format("GPU-{}", index)}),
                     .process_status = Status::ok};
    gpu.metrics.set(Field::utilization_percent, Value::known(0));
    gpu.metrics.set(Field::memory_used_mib, Value::known(0));
    gpu.metrics.set(Field::memory_total_mib, Value::known(80'000));
    frame.gpus.push_back(gpu);
  }
  return frame;
}

// Any user can set any lock on the ledger. Each line is one: the entry, the field and its two values, as
// docs/stored-formats.md lays them out. In a share, the keys 0 and 1 stand for the two cards.
void ledger(std::string_view input) {
  static const ProcFs processes("/nonexistent");
  static const Frame frame = two_cards();
  static const std::vector<GpuSlot> empty = SlotMapper(processes).map(frame, {});
  std::vector<ByteRange> locks;
  for (const std::string_view line : split(input, '\n')) {
    const auto words = split(line, ' ');
    const auto word = [&](std::size_t i) -> std::uint64_t {
      return i < words.size() ? parse_integer<std::uint32_t>(words[i]).value_or(0) : 0;
    };
    const std::uint64_t field = word(1) % 512;
    const std::uint64_t first = field >= 16 && word(2) < empty.size() ? empty[word(2)].key : word(2);
    locks.push_back({std::uint64_t{1} << 60 | word(0) % (1 << 18) << 42 | field << 33 | first, word(3) + 1});
  }
  std::ranges::sort(locks, {}, &ByteRange::start);
  const LedgerEntries entries = decode_entries(locks, 1);

  const std::array candidates{empty[0].key, empty[1].key};
  for (const Need& need : {Need{}, Need{.count = 2, .mib = 30'000}}) {
    Decision decision{.need = need, .slots = SlotMapper(processes).map(frame, entries.reservations)};
    serve_queue(decision.slots, entries.queue);
    decision.choice = choose_slots(decision.slots, candidates, need);
    require(decision.choice.chosen.empty() || std::ssize(decision.choice.chosen) == need.count);
    for (const std::size_t chosen : decision.choice.chosen) {
      const GpuSlot& slot = decision.slots[chosen];
      require(need.mib ? slot.committed_mib() + *need.mib <= 80'000 : slot.reservations.empty());
    }
    require_lines(decision.explain_all(processes));
    if (!decision.allows_start()) require_lines(decision.explain_wait(processes));
  }
}

void slurm_replies(std::string_view input) {
  require(slurm::parse_queue(input).size() <= split(input, '\n').size());
  slurm::parse_largest_array(input);
  succeeded(slurm::parse_array_id(input));
}

void job_note(std::string_view input) {
  const JobNote note = decode_note(input);
  require(printable(note.text) == note.text);
  require(decode_note(encode_note(note)) == note);
}

template <typename... Parts>
void read_driver_message(const Message& message, Parts... parts) {
  nvml::from_message(message, parts...);
  nvml::to_message(parts...);
}

// What a launcher's own processes send each other. The sender may have been killed in the middle.
void messages(std::string_view input) {
  const auto message = decode_message(take_line(input));
  if (!message) return;
  require(decode_message(trim(encode_message(*message))).has_value());
  if (const auto handover = Handover::from(*message)) require(Handover::from(handover->to_message()).has_value());
  error_in(*message);
  read_driver_message(*message, Query());
  read_driver_message(*message, Device());
  read_driver_message(*message, DeviceDetails());
  read_driver_message(*message, DeviceSample{.device = std::make_shared<Device>()});
  read_driver_message(*message, Outage(), std::vector<int>());
}

}  // namespace

std::span<const Target> launch_targets() {
  static constexpr auto kTargets = std::to_array<Target>({
      {"journal", journal},
      {"sweep_plan", sweep_plan},
      {"commands_file", commands_file},
      {"keeper_order", keeper_order},
      {"toml", toml},
      {"shell_line", shell_line},
      {"ledger", ledger},
      {"slurm", slurm_replies},
      {"job_note", job_note},
      {"messages", messages},
  });
  return kTargets;
}

}  // namespace gpuvane::fuzz
