#include "launch/slurm/client.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/ranges.h>

#include "base/units.h"
#include "launch/under_monitor.h"
#include "model/vendor.h"
#include "process/command.h"
#include "process/shell_quote.h"

namespace gpuvane::slurm {
namespace {

// A state that we do not know may yet run, and counts as running.
TaskState state_named(std::string_view name) {
  constexpr auto kWaiting = std::to_array<std::string_view>({"PENDING", "SPECIAL_EXIT", "RESV_DEL_HOLD", "EXPEDITING"});
  if (std::ranges::count(kWaiting, name) > 0 || name.starts_with("REQUEUE")) return TaskState::queued;
  if (name == "COMPLETED") return TaskState::completed;
  if (name == "CANCELLED") return TaskState::cancelled;
  if (name == "TIMEOUT" || name == "DEADLINE") return TaskState::timed_out;
  if (name == "FAILED" || name == "OUT_OF_MEMORY") return TaskState::failed;
  if (name == "NODE_FAIL" || name == "BOOT_FAIL" || name == "PREEMPTED") return TaskState::lost;
  return TaskState::running;
}

// Runs a Slurm command in a process group of its own, so that a Ctrl-C meant for us does not cut it short. Variables
// such as SQUEUE_PARTITION are removed, because they would hide tasks from us.
Result<std::string> ask(std::vector<std::string> arguments, int held = -1) {
  CommandSpec command{std::move(arguments)};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    if (text.starts_with("SQUEUE_") || text.starts_with("SCANCEL_"))
      command.environment[std::string(text.substr(0, text.find('=')))].reset();
  }
  return capture_output(command, [&] {
    setpgid(0, 0);
    fcntl(held, F_SETFD, 0);
  });
}

std::optional<std::size_t> number_after(std::string_view text, std::string_view key) {
  const std::size_t at = text.find(key);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(std::min(text.find_first_not_of(" =", at + key.size()), text.size()));
  return parse_integer<std::size_t>(text.substr(0, text.find_first_not_of("0123456789")));
}

// A later --gres replaces an earlier one, so the GPUs join the user's own list, unless that asks for them already.
std::vector<std::string> with_gpus(std::vector<std::string> arguments, int gpus) {
  const std::string ours = fmt::format("gpu:{}", gpus);
  std::string* list = nullptr;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const bool asks_per_task = arguments[i].find("gres/gpu") != std::string::npos;  // in --tres-per-task
    if (arguments[i].starts_with("--gpus") || arguments[i].starts_with("-G") || asks_per_task) return arguments;
    if (arguments[i].starts_with("--gres=") || (i > 0 && arguments[i - 1] == "--gres")) list = &arguments[i];
  }
  if (list == nullptr) {
    arguments.insert(arguments.begin(), "--gres=" + ours);
  } else if (std::ranges::none_of(std::array{"gpu", "shard", "mps"},
                                  [&](const char* kind) { return list->find(kind) != std::string::npos; })) {
    *list += ',' + ours;
  }
  return arguments;
}

// A later --dependency replaces an earlier one too. Conditions that are joined by "?" cannot be added to.
std::vector<std::string> with_dependency(std::vector<std::string> arguments, const std::string& after) {
  if (after.empty()) return arguments;
  for (std::size_t i = arguments.size(); i-- > 0;) {
    const bool is_value = i > 0 && (arguments[i - 1] == "--dependency" || arguments[i - 1] == "-d");
    if (!is_value && !arguments[i].starts_with("--dependency=") && !arguments[i].starts_with("-d")) continue;
    if (arguments[i].find('?') == std::string::npos) arguments[i] += ",afterany:" + after;
    return arguments;
  }
  arguments.push_back("--dependency=afterany:" + after);
  return arguments;
}

}  // namespace

TasksByTag parse_queue(std::string_view text) {
  TasksByTag queue;
  for (const std::string_view line : split(text, '\n')) {
    const auto cells = split(trim(line), '|');
    const auto index = cells.size() >= 4 ? parse_integer<std::size_t>(cells[1]) : std::nullopt;
    if (index)
      queue[{std::string(split(cells.back(), '.').back()), *index}] = {std::string(cells[0]), state_named(cells[2])};
  }
  return queue;
}

Result<TasksByTag> read_queue() {
  return ask({"squeue", "--noheader", "--all", "--array", "--states=all", fmt::format("--user={}", getuid()),
              "--format=%F|%K|%T|%j"})
      .map(parse_queue);
}

std::optional<std::size_t> parse_largest_array(std::string_view configuration) {
  const auto size = number_after(configuration, "\nMaxArraySize");
  return size ? std::optional(std::min(*size, number_after(configuration, "max_array_tasks").value_or(*size)))
              : std::nullopt;
}

Result<std::size_t> read_largest_array() {
  return ask({"scontrol", "show", "config"}).and_then([](const std::string& configuration) -> Result<std::size_t> {
    const auto size = parse_largest_array(configuration);
    if (size.value_or(0) == 0) return failure("this cluster allows no job arrays (MaxArraySize)");
    return *size;
  });
}

std::vector<std::string> sbatch_command(const ArrayRequest& request) {
  std::vector<std::string> words{"sbatch", "--parsable", "--open-mode=append",
                                 "--output=" + escape_percent(request.output)};
  // The last of each option counts: the user may override those above, but not those below.
  std::ranges::move(with_dependency(with_gpus(request.user_arguments, request.gpus), request.after),
                    std::back_inserter(words));
  words.push_back("--job-name=" + request.name);
  words.push_back(fmt::format("--array=0-{}{}", request.size - 1,
                              request.max_parallel ? fmt::format("%{}", *request.max_parallel) : ""));
  words.push_back("--wrap=exec " + quote_command(request.command));
  return words;
}

Result<std::string> parse_array_id(std::string_view reply) {
  // A site's plugin may print before it, and a cluster's name may follow.
  const std::string_view id = split(split(trim(reply), '\n').back(), ';').front();
  if (!parse_integer<std::uint64_t>(id)) return failure("sbatch gave no job id, but '{}'", printable(trim(reply)));
  return std::string(id);
}

Result<std::string> submit_array(const ArrayRequest& request, int held) {
  return ask(sbatch_command(request), held).and_then(parse_array_id);
}

bool says_queue_is_full(const Error& refusal) {
  // As in QOSMaxSubmitJobPerUserLimit and AssocGrpSubmitJobsLimit. The last two are MaxJobCount's, old and new.
  constexpr auto kSigns = std::to_array<std::string_view>(
      {"MaxSubmitJob", "GrpSubmitJob", "temporarily unable to accept job", "job queue full"});
  return std::ranges::any_of(kSigns,
                             [&](std::string_view sign) { return refusal.message.find(sign) != std::string::npos; });
}

std::string task_gpus() {
  // Which of these Slurm sets depends on the vendor and on gres.conf.
  for (const Vendor vendor : {Vendor::nvidia, Vendor::amd, Vendor::intel}) {
    if (auto gpus = environment(info(vendor).mask_variable)) return std::move(*gpus);
  }
  return "";
}

Result<> cancel_tasks(const std::map<std::string, std::vector<std::size_t>>& indices, bool only_queued) {
  constexpr std::size_t kMostAtOnce = 1000;
  for (const auto& [id, all] : indices) {
    for (std::span rest(all); !rest.empty(); rest = rest.subspan(std::min(rest.size(), kMostAtOnce))) {
      std::vector<std::string> words{
          "scancel", "--quiet",
          fmt::format("{}_[{}]", id, fmt::join(rest.first(std::min(rest.size(), kMostAtOnce)), ","))};
      if (only_queued) words.emplace_back("--state=PENDING");
      if (const auto cancelled = ask(std::move(words)); !cancelled) return propagate(cancelled);
    }
  }
  return {};
}

}  // namespace gpuvane::slurm
