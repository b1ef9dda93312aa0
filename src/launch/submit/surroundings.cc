#include "launch/submit/surroundings.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include <fmt/ranges.h>

#include "base/hash.h"
#include "base/text.h"
#include "process/command.h"

namespace gpuvane {
namespace {

// An enum in glibc, and an int elsewhere.
using Resource = decltype(RLIMIT_CPU);

rlimit limit_on(int resource) {
  rlimit limit{};
  getrlimit(static_cast<Resource>(resource), &limit);
  return limit;
}

}  // namespace

Result<Surroundings> Surroundings::of_this_process() {
  std::error_code error;
  Surroundings here{.directory = std::filesystem::current_path(error), .umask = ::umask(S_IRWXG | S_IRWXO)};
  ::umask(here.umask);
  if (error) return failure("cannot tell the working directory: {}", error.message());
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) here.limits.push_back(limit_on(resource).rlim_cur);
  for (char** variable = environ; *variable != nullptr; ++variable) here.variables.emplace_back(*variable);
  return here;
}

void Surroundings::append_to(Message& message) const {
  message.insert(message.end(), {directory, std::to_string(umask), fmt::to_string(fmt::join(limits, ","))});
  message.insert(message.end(), variables.begin(), variables.end());
}

Surroundings Surroundings::from(const Message& message, std::size_t first_field) {
  const MessageFields fields(message);
  Surroundings read{std::string(fields.text(first_field)), fields.integer<unsigned>(first_field + 1).value_or(0)};
  for (const std::string_view limit : split(fields.text(first_field + 2), ','))
    read.limits.push_back(parse_integer<std::uint64_t>(limit).value_or(RLIM_INFINITY));
  for (std::size_t position = first_field + 3; position < message.size(); ++position)
    read.variables.push_back(message[position]);
  return read;
}

Result<> Surroundings::enter() const {
  static std::vector<std::string> texts;
  static std::vector<char*> list;
  texts = variables;
  list = exec_list(texts);
  environ = list.data();
  ::umask(umask);
  for (int resource = 0; resource < std::ssize(limits); ++resource) {
    rlimit limit = limit_on(resource);
    limit.rlim_cur = std::min<rlim_t>(limits[resource], limit.rlim_max);
    setrlimit(static_cast<Resource>(resource), &limit);
  }
  if (chdir(directory.c_str()) == 0) return {};
  // The path is left out, because the message is stored.
  return failure("cannot enter the directory in which it was submitted: {}", errno_text(errno));
}

std::uint32_t hash_of_fixed_surroundings() {
  std::string text =
      fmt::format("{} {} {}", getegid(), getpriority(PRIO_PROCESS, 0), environment("SLURM_JOB_ID").value_or(""));
  for (const char* path :
       {kOwnProgram, "/proc/self/ns/mnt", "/proc/self/ns/net", "/proc/self/ns/pid", "/proc/self/ns/user"}) {
    if (struct stat entry{}; stat(path, &entry) == 0) text += fmt::format(" {}:{}", entry.st_dev, entry.st_ino);
  }
  for (const int resource : {RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE})
    text += fmt::format(" {}", limit_on(resource).rlim_max);
  std::vector<gid_t> groups(std::max(getgroups(0, nullptr), 0));
  groups.resize(std::max(getgroups(static_cast<int>(groups.size()), groups.data()), 0));
  text += fmt::format(" {} ", fmt::join(groups, ","));
  if (cpu_set_t cores{}; sched_getaffinity(0, sizeof cores, &cores) == 0)
    text.append(reinterpret_cast<const char*>(&cores), sizeof cores);
  return static_cast<std::uint32_t>(stable_hash(text));
}

}  // namespace gpuvane
