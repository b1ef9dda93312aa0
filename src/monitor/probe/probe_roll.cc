#include "monitor/probe/probe_roll.h"

#include <algorithm>

#include "analysis/stats/process_totals.h"
#include "base/text.h"

namespace gpuvane {
namespace {

constexpr std::size_t kMostHeard = 65'536;
constexpr std::size_t kMostSilent = 64;
constexpr std::size_t kMostNamedSilent = 3;
constexpr std::size_t kWidestSilentCommand = 60;

bool names_python(std::string_view word) { return word.substr(word.rfind('/') + 1).starts_with("python"); }

// Returns why a process with this command line has no probe, or "" if it does not seem to run Python.
std::string why_no_probe(std::string_view command) {
  const std::vector<std::string_view> words = split(command, ' ');
  auto word = std::ranges::find_if(words, names_python);
  if (word == words.end()) return "";
  for (++word; word != words.end() && word->starts_with('-'); ++word) {
    if (word->starts_with("--")) continue;
    // The rest of a word after one of these letters is its value.
    const std::size_t value = word->find_first_of("cmWX");
    const std::string_view flags = word->substr(0, value);
    if (const std::size_t at = flags.find_first_of("IES"); at != std::string_view::npos)
      return fmt::format("python -{} ignores {}", flags[at], flags[at] == 'S' ? "sitecustomize" : "PYTHONPATH");
    if (value == std::string_view::npos) continue;
    if ((*word)[value] == 'c' || (*word)[value] == 'm') break;
    const bool value_is_next_word = value + 1 == word->size();
    if (value_is_next_word && std::next(word) != words.end()) ++word;
  }
  return "it needs Python 3.9 or later, and a PYTHONPATH that the job has not replaced";
}

std::string describe_silent(std::string_view command, ProbeStart start) {
  const std::string why =
      start == ProbeStart::from_within ? "it neither entered the run nor was started within it" : why_no_probe(command);
  return fmt::format("the probe did not load in \"{}\": {}", ellipsize(command, kWidestSilentCommand),
                     why.empty() ? "it is not Python, or it does not get PYTHONPATH" : why);
}

}  // namespace

void ProbeRoll::note_message(int pid, bool has_report) {
  if (heard_.size() < kMostHeard) heard_.insert(pid);
  has_report_ |= has_report;
  silent_on_gpu_.erase(pid);
  silent_pythons_.erase(pid);
}

void ProbeRoll::note_silent(std::map<int, std::string>& silent, int pid, const ProcessIdentity& identity) const {
  if (heard_.size() < kMostHeard && silent.size() < kMostSilent && !heard_.contains(pid))
    silent[pid] = identity.command;
}

void ProbeRoll::note_processes(const Frame& frame) {
  for (const DeviceSample& gpu : frame.gpus) {
    for (const Process& process : gpu.processes) {
      if (is_of_command(process.identity)) note_silent(silent_on_gpu_, process.pid, *process.identity);
    }
  }
  if (!frame.job || !heard_.empty()) return;
  for (const JobProcess& process : frame.job->processes) {
    if (names_python(process.identity->name)) note_silent(silent_pythons_, process.pid, *process.identity);
  }
}

std::vector<std::string> ProbeRoll::problems(std::string_view command, ProbeStart start) const {
  std::vector<std::string> problems;
  for (const auto& [pid, line] : silent_on_gpu_.empty() && heard_.empty() ? silent_pythons_ : silent_on_gpu_) {
    std::string problem = describe_silent(line, start);
    if (problems.size() < kMostNamedSilent && std::ranges::count(problems, problem) == 0)
      problems.push_back(std::move(problem));
  }
  if (!problems.empty() || has_report_) return problems;
  if (!heard_.empty()) return {"the probe loaded, but no process used a GPU through PyTorch or JAX"};
  return {why_no_probe(command).empty() ? "the probe did not load: no Python process of the job was seen"
                                        : describe_silent(command, start)};
}

}  // namespace gpuvane
