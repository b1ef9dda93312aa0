#include "host/procfs.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "base/file.h"
#include "base/system.h"
#include "base/text.h"
#include "base/units.h"
#include "host/directory.h"
#include "host/entries.h"
#include "host/os.h"

namespace gpuvane {
namespace {

// The lines that we want from status and stat come first.
constexpr std::size_t kHeadBytes = 1024;
constexpr std::size_t kLongestCommand = 4096;
constexpr std::size_t kLongestFile = 16'384;
constexpr std::size_t kLongestEnvironment = 1 << 20;
constexpr double kMibPerKib = 1.0 / 1024;

template <typename Integer>
std::optional<Integer> first_number(std::string_view text) {
  return parse_integer<Integer>(text.substr(0, text.find_first_of(" \t")));
}

}  // namespace

std::optional<CpuTicks> parse_cpu_ticks(std::string_view stat) {
  if (!stat.starts_with("cpu ")) return std::nullopt;
  // The columns are user, nice, system, idle, iowait, irq, softirq and steal. The guest times that follow them are
  // already included in user and nice.
  const auto words = split(trim(stat.substr(0, stat.find('\n')).substr(3)), ' ');
  std::array<double, 8> ticks{};
  for (std::size_t i = 0; i < ticks.size(); ++i) {
    const auto count = i < words.size() ? parse_integer<std::uint64_t>(words[i]) : std::nullopt;
    if (!count) return std::nullopt;
    ticks[i] = static_cast<double>(*count);
  }
  const double all = std::accumulate(ticks.begin(), ticks.end(), 0.0);
  return CpuTicks{.all = all, .busy = all - ticks[3] - ticks[4], .io_wait = ticks[4]};
}

std::optional<ProcessStatus> parse_status(std::string_view text) {
  const auto uid = first_number<unsigned>(find_entry(text, "Uid"));
  if (!uid) return std::nullopt;
  return ProcessStatus{.name = std::string(find_entry(text, "Name")),
                       .thread_group = first_number<int>(find_entry(text, "Tgid")).value_or(0),
                       .parent = first_number<int>(find_entry(text, "PPid")).value_or(0),
                       .uid = *uid};
}

std::optional<ProcessStat> parse_stat(std::string_view text) {
  // Fields are numbered from 1, as in proc(5). Field 2 is the name in brackets, and may itself contain spaces and
  // brackets, so the fields are counted from the last closing bracket.
  const auto name_end = text.rfind(')');
  if (name_end == std::string_view::npos) return std::nullopt;
  const auto from_second = split(trim(text.substr(name_end)), ' ');
  const auto field = [&](std::size_t number) { return number - 2 < from_second.size() ? from_second[number - 2] : ""; };
  const auto count = [&](std::size_t number) {
    return static_cast<double>(parse_integer<std::int64_t>(field(number)).value_or(0));
  };
  const auto start_ticks = parse_integer<std::uint64_t>(field(22));
  if (!start_ticks || field(3).empty()) return std::nullopt;
  return ProcessStat{.state = field(3).front(),
                     .parent = parse_integer<int>(field(4)).value_or(0),
                     .cpu_ticks = count(14) + count(15) + count(16) + count(17),  // utime, stime, cutime and cstime
                     .start_ticks = *start_ticks,
                     .resident_pages = count(24),
                     .name = std::string(text.substr(0, name_end).substr(std::min(text.find('(') + 1, name_end))),
                     .own_cpu_ticks = count(14) + count(15),
                     .own_kernel_ticks = count(15),
                     .page_faults = count(10) + count(12),
                     .threads = parse_integer<int>(field(20)).value_or(0)};
}

std::optional<HostMemory> parse_meminfo(std::string_view text) {
  const auto total_mib = find_number(text, "MemTotal", ':', kMibPerKib);
  const auto available_mib = find_number(text, "MemAvailable", ':', kMibPerKib);
  if (!total_mib || !available_mib) return std::nullopt;
  return HostMemory{*total_mib, *available_mib};
}

std::optional<double> parse_proportional_mib(std::string_view rollup) {
  const auto mib = [&](std::string_view key) { return find_number(rollup, key, ':', kMibPerKib); };
  const auto all = mib("Pss");
  if (!all) return std::nullopt;
  const auto files = mib("Pss_File");
  const double in_ram = files ? std::max(*all - *files, 0.0) : std::min(*all, mib("Anonymous").value_or(*all));
  return in_ram + mib("SwapPss").value_or(0);
}

std::optional<ProcessRank> parse_rank(std::string_view environment) {
  const auto variables = split(environment, '\0');
  const auto number = [&](std::string_view name) {
    const auto found = std::ranges::find_if(variables, [&](std::string_view text) { return text.starts_with(name); });
    const auto value = found == variables.end() ? std::nullopt : parse_integer<int>(found->substr(name.size()));
    return value >= 0 ? value : std::nullopt;
  };
  if (const auto rank = number("RANK=")) return ProcessRank{*rank};
  // MPI comes first, because the ranks of mpirun inherit the Slurm task of their node's daemon.
  for (const std::string_view name : {"OMPI_COMM_WORLD_RANK=", "PMI_RANK="}) {
    if (const auto rank = number(name)) return ProcessRank{*rank, /*is_of_task=*/true};
  }
  // A batch script, and everything that it starts, is task 0.
  if (const auto rank = number("SLURM_PROCID="); rank && number("SLURM_STEP_NUM_TASKS=") > 1)
    return ProcessRank{*rank, /*is_of_task=*/true};
  if (const auto rank = number("LOCAL_RANK=")) return ProcessRank{*rank};
  return std::nullopt;
}

std::vector<int> parse_cpu_list(std::string_view list) {
  constexpr int kMostCpus = 8192;  // the kernel's own limit
  std::vector<int> cpus;
  for (const std::string_view range : split(list, ',')) {
    const auto ends = split(range, '-');
    const auto first = parse_integer<int>(ends.front());
    const auto last = parse_integer<int>(ends.back());
    if (!first || !last || *last >= kMostCpus || std::ssize(cpus) >= kMostCpus) return {};
    for (int cpu = *first; cpu <= *last; ++cpu) cpus.push_back(cpu);
  }
  return cpus;
}

Duration process_age(std::uint64_t start_ticks) {
  static const auto ticks_per_second = static_cast<double>(sysconf(_SC_CLK_TCK));
  return std::max<Duration>(time_since_boot() - from_seconds(static_cast<double>(start_ticks) / ticks_per_second), 0s);
}

std::optional<ProcessStatus> ProcFs::status(int pid) const {
  const auto text = read(pid, "status", kHeadBytes);
  return text || !root_.empty() ? parse_status(text.value_or("")) : os::process_status(pid);
}

std::optional<ProcessStat> ProcFs::stat(int pid) const {
  return parse_stat(read(pid, "stat", kHeadBytes).value_or(""));
}

std::optional<std::uint64_t> ProcFs::start_ticks(int pid) const {
  const auto known = stat(pid);
  return known ? std::optional(known->start_ticks) : std::nullopt;
}

Confinement ProcFs::confinement(int pid) const { return parse_cgroup(read(pid, "cgroup", kLongestFile).value_or("")); }

std::string ProcFs::command_line(int pid) const {
  std::string arguments = read(pid, "cmdline", kLongestCommand).value_or("");
  for (char& c : arguments) {
    if (c == '\0') c = ' ';
  }
  return printable(trim(arguments));
}

std::optional<ProcessRank> ProcFs::rank(int pid) const {
  return parse_rank(read(pid, "environ", kLongestEnvironment).value_or(""));
}

std::optional<double> ProcFs::proportional_mib(int pid) const {
  return parse_proportional_mib(read(pid, "smaps_rollup", kLongestFile).value_or(""));
}

std::vector<int> ProcFs::allowed_cpus(int pid) const {
  return parse_cpu_list(find_entry(read(pid, "status", kLongestFile).value_or(""), "Cpus_allowed_list"));
}

std::optional<bool> ProcFs::holds_open(int pid, std::span<const std::string_view> prefixes) const {
  Directory descriptors(fmt::format("{}/proc/{}/fd", root_, pid));
  if (!descriptors) return std::nullopt;
  // Root without CAP_SYS_PTRACE may list another user's descriptors but not follow them.
  std::optional<bool> holds;
  while (const char* name = descriptors.next()) {
    const std::string target = read_link(name, descriptors.fd());
    if (std::ranges::any_of(prefixes, [&](std::string_view prefix) { return target.starts_with(prefix); })) return true;
    if (!target.empty()) holds = false;
  }
  return holds;
}

std::vector<int> ProcFs::pids() const {
  std::vector<int> found;
  Directory directory(root_ + "/proc");
  while (const char* const name = directory.next()) {
    if (const auto pid = parse_integer<int>(name)) found.push_back(*pid);
  }
  return found;
}

std::optional<int> ProcFs::newest_pid() const {
  const std::string load = read_file(root_ + "/proc/loadavg", kHeadBytes).value_or("");
  const auto pid = parse_integer<int>(split(trim(load), ' ').back());
  return pid > 0 ? pid : std::nullopt;  // gVisor always says 0
}

std::vector<int> ProcFs::ancestry(int pid) const {
  constexpr std::size_t kDeepest = 256;
  std::vector<int> line;
  while (pid > 0 && line.size() < kDeepest) {
    line.push_back(pid);
    pid = stat(pid).value_or(ProcessStat()).parent;
  }
  return line;
}

std::vector<int> ProcFs::descendants(int pid) const {
  std::multimap<int, int> children;
  for (const int child : pids()) {
    if (const auto known = stat(child)) children.emplace(known->parent, child);
  }
  std::vector<int> found{pid};
  for (std::size_t next = 0; next < found.size(); ++next) {
    while (const auto child = children.extract(found[next])) found.push_back(child.mapped());
  }
  found.erase(found.begin());
  return found;
}

bool ProcFs::in_nested_pid_namespace() const {
  constexpr std::string_view kInitialNamespace = "pid:[4026531836]";  // the kernel's PROC_PID_INIT_INO
  const std::string ours = read_link((root_ + "/proc/self/ns/pid").c_str());
  return !ours.empty() && ours != kInitialNamespace;
}

std::optional<HostMemory> ProcFs::memory() const {
  return parse_meminfo(read_file(root_ + "/proc/meminfo", kHeadBytes).value_or(""));
}

std::optional<CpuTicks> ProcFs::cpu_ticks() const {
  return parse_cpu_ticks(read_file(root_ + "/proc/stat", kHeadBytes).value_or(""));
}

std::optional<double> ProcFs::oom_kills() const {
  // The kernel gives this file in pieces of up to a page, and the entry is in the first.
  return find_number(read_file(root_ + "/proc/vmstat", kLongestFile).value_or(""), "oom_kill", ' ');
}

std::optional<std::string> ProcFs::read(int pid, std::string_view file, std::size_t limit) const {
  return read_file(fmt::format("{}/proc/{}/{}", root_, pid, file), limit);
}

}  // namespace gpuvane
