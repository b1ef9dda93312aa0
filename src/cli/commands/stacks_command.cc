#include <unistd.h>

#include <future>
#include <map>
#include <set>

#include <fmt/ranges.h>

#include "base/thread.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/gpu_access.h"
#include "cli/output.h"
#include "engine/sampler.h"
#include "host/procfs.h"
#include "report/stack_json.h"
#include "stacks/stack_reader.h"
#include "text/stack_text.h"

namespace gpuvane {
namespace {

constexpr std::array kStackFormats{OutputFormat::text, OutputFormat::json};
constexpr Duration kLongestStackRead = 10s;

struct StackSurvey {
  std::vector<ProcessStack> stacks;
  std::map<int, std::string> unread;  // the reason, by pid
  bool is_complete = true;
};

Result<ProcessStack> read_process_stack(int pid) {
  return StackReader(open_memory).main_thread(pid).map([&](const Stack& frames) {
    const auto rank = frames.empty() ? std::nullopt : ProcFs("").rank(pid);
    return ProcessStack{pid, rank ? std::optional(rank->number) : std::nullopt, frames};
  });
}

// A process that hangs in a driver can block whoever reads its memory, and the other stacks are wanted most then.
Result<ProcessStack> read_process_stack_in_time(int pid) {
  const auto promise = std::make_shared<std::promise<Result<ProcessStack>>>();
  auto result = promise->get_future();
  auto thread = start_thread([=] { promise->set_value(read_process_stack(pid)); },
                             [=](const Error& error) { promise->set_value(tl::unexpected(error)); });
  if (!thread) return read_process_stack(pid);
  if (result.wait_for(kLongestStackRead) == std::future_status::ready) {
    thread->join();
    return result.get();
  }
  thread->detach();
  return failure("the kernel keeps its memory locked, as happens when a process is stuck in a driver");
}

bool has_process_ended(int pid) { return ProcFs("").stat(pid).value_or(ProcessStat{.state = 'Z'}).state == 'Z'; }

// Says whether the process gave a stack or a reason why not. One that is not Python gives neither.
bool add_to_survey(StackSurvey& survey, int pid) {
  if (survey.unread.contains(pid) || std::ranges::count(survey.stacks, pid, &ProcessStack::pid) > 0) return true;
  auto stack = read_process_stack_in_time(pid);
  if (stack ? stack->frames.empty() : has_process_ended(pid)) return false;
  if (stack) {
    survey.stacks.push_back(std::move(*stack));
  } else {
    survey.unread[pid] = stack.error().message;
  }
  return true;
}

Result<StackSurvey> survey_named_processes(const std::vector<std::string>& words) {
  std::vector<int> pids;
  for (const std::string& word : words) {
    pids.push_back(parse_integer<int>(word).value_or(0));
    if (pids.back() <= 0) return bad_input("'{}' is not a pid", printable(word));
  }
  const ProcFs processes("");
  if (!processes.stat(getpid())) return propagate(open_memory(getpid()));
  StackSurvey survey;
  for (const int named : pids) {
    // A thread's id stands for its process.
    const int pid = processes.status(named).value_or(ProcessStatus{.thread_group = named}).thread_group;
    std::vector<int> tree = processes.descendants(pid);
    tree.insert(tree.begin(), pid);
    bool has_answer = false;
    for (const int member : tree) has_answer |= add_to_survey(survey, member);
    if (!has_answer) {
      survey.unread[pid] = has_process_ended(pid) ? "there is no such process, or it has ended"
                                                  : "neither it nor a process under it is running Python";
    }
    survey.is_complete &=
        std::ranges::find_first_of(survey.stacks, tree, {}, &ProcessStack::pid) != survey.stacks.end();
  }
  return survey;
}

bool is_callers_process(int pid) {
  const auto status = ProcFs("").status(pid);
  const auto caller = geteuid() == 0 ? parse_integer<unsigned>(environment("SUDO_UID").value_or("")) : std::nullopt;
  return status && (status->uid == geteuid() || status->uid == caller);
}

Result<StackSurvey> survey_gpu_processes() {
  const auto engine = start_engine();
  if (!engine) return propagate(engine);
  const auto gpus = select_gpus(**engine, {});
  if (!gpus) return propagate(gpus);
  const Frame frame = Sampler(**engine, *gpus, Query{.processes = true}).sample_patiently();

  std::set<int> pids;
  bool may_lack_some = false;
  for (const DeviceSample& gpu : frame.gpus) {
    may_lack_some |= !gpu.has_whole_list();
    for (const Process& process : gpu.processes) {
      may_lack_some |= !process.identity;
      if (process.identity && is_callers_process(process.pid)) pids.insert(process.pid);
    }
  }
  StackSurvey survey;
  for (const int pid : pids) add_to_survey(survey, pid);
  survey.is_complete = !survey.stacks.empty() || survey.unread.empty();
  if (survey.stacks.empty() && survey.unread.empty()) {
    say(may_lack_some
            ? "found no Python process of yours on a GPU, but not all of the GPUs' processes can be seen from "
              "here; name one, as in `gpuvane stacks 1234`"
            : "no Python process of yours is using a GPU");
  }
  return survey;
}

std::string format_survey_json(const StackSurvey& survey) {
  return format_json_document([&](JsonWriter& json) {
    write_stacks(json, survey.stacks);
    json.objects("unread", survey.unread, [&](const auto& process) {
      json.integer("pid", process.first);
      json.string("reason", process.second);
    });
  });
}

void explain_unread(const StackSurvey& survey) {
  std::map<std::string, std::vector<int>> by_reason;
  for (const auto& [pid, reason] : survey.unread) by_reason[reason].push_back(pid);
  for (const auto& [reason, pids] : by_reason)
    say(fmt::format("no stack for {}pid {}: {}", pids.size() > 1 ? "any of " : "", fmt::join(pids, ", "), reason));
}

Result<int> stacks_main(const Arguments& arguments) {
  const auto format = choose_format(arguments, kStackFormats);
  if (!format) return propagate(format);
  auto survey = arguments.operands.empty() ? survey_gpu_processes() : survey_named_processes(arguments.operands);
  if (!survey) return propagate(survey);
  std::ranges::sort(survey->stacks, {}, [](const ProcessStack& stack) { return std::pair(stack.rank, stack.pid); });

  const auto printed =
      print(*format == OutputFormat::json ? format_survey_json(*survey) : format_folded_stacks(survey->stacks));
  if (!printed) return propagate(printed);
  explain_unread(*survey);
  return survey->is_complete ? kSuccess : kFailure;
}

}  // namespace

Command stacks_command() {
  return {.name = "stacks",
          .summary = "Show which line of Python your jobs are at, without stopping them",
          .examples =
              "  gpuvane stacks\n"
              "  gpuvane stacks 4711 --format json\n",
          .options = {format_option<kStackFormats>()},
          .operands = {"PID", "A process, with all those under it (default: each of your processes that uses a GPU)", 0,
                       kAnyNumber},
          .run = stacks_main};
}

}  // namespace gpuvane
