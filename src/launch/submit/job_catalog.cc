#include "launch/submit/job_catalog.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/file_creation.h"
#include "base/units.h"
#include "host/directory.h"
#include "host/state_directory.h"
#include "launch/sweep/journal/catalog.h"
#include "launch/sweep/journal/folder.h"

namespace gpuvane {
namespace {

std::string in_jobs_directory(std::string_view name) {
  const auto directory = jobs_directory();
  return directory ? fmt::format("{}/{}", *directory, name) : "";
}

}  // namespace

std::string format_job_id(JobId id) { return fmt::format("j{}", id); }

std::optional<JobId> parse_job_id(std::string_view word) {
  if (!word.starts_with('j') || word.starts_with("j0")) return std::nullopt;
  return parse_integer<JobId>(word.substr(1));
}

Result<std::string> jobs_directory() {
  // It is worked out once, because a process may change its working directory or take on a job's environment.
  static const Result<std::string> directory = state_directory().and_then([](const std::string& state) {
    return check_links_to_directory(state + "/jobs").map([&] { return absolute_directory(state + "/jobs"); });
  });
  return directory;
}

std::string job_directory(JobId id) { return in_jobs_directory(format_job_id(id)); }

bool job_exists(JobId id) {
  return jobs_directory() && (access(journal_path(job_directory(id)).c_str(), F_OK) == 0 || errno != ENOENT);
}

std::vector<JobId> list_job_ids() {
  std::vector<JobId> ids;
  Directory listing(jobs_directory().value_or(""));
  while (const char* const name = listing ? listing.next() : nullptr) {
    if (const auto id = parse_job_id(name); id && job_exists(*id)) ids.push_back(*id);
  }
  std::ranges::sort(ids);
  return ids;
}

JobId last_job_id() {
  constexpr std::size_t kLongestId = 16;
  return parse_job_id(trim(read_file(in_jobs_directory("last-id"), kLongestId).value_or(""))).value_or(0);
}

// Making the folder is what decides between two callers. The file only keeps the id of a removed job from coming back.
Result<JobId> make_job_folder() {
  const auto made =
      jobs_directory().and_then([](const auto& path) { return make_directories(path, Privacy::internal); });
  if (!made) return propagate(made);
  JobId id = last_job_id() + 1;
  for (; id == 0 || mkdir(job_directory(id).c_str(), S_IRWXU) != 0; ++id) {
    if (const int error = errno; id != 0 && error != EEXIST)
      return failure("cannot make {}: {}", printable(job_directory(id)), errno_text(error));
  }
  std::ignore = replace_file(in_jobs_directory("last-id"), Privacy::personal, format_job_id(id) + '\n');
  return id;
}

Result<> remove_job_folder(JobId id) {
  return jobs_directory().and_then([&](const std::string& /*parent*/) { return remove_folder(job_directory(id)); });
}

Result<RangeLocks> open_job_locks() {
  return jobs_directory()
      .and_then(
          [](const std::string& directory) { return create_file(directory + "/lock", Privacy::internal, O_RDWR); })
      .map([](CreatedFile file) { return RangeLocks(std::move(file.fd)); });
}

bool is_locked(const RangeLocks& locks, ByteRange byte) {
  const auto found = locks.list(byte);
  return found && !found->empty();
}

bool is_held_in_queue(JobId id) {
  auto file = open_file(in_jobs_directory("lock"), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  if (!file) return false;
  const RangeLocks locks(std::move(*file));
  // In this order, a job that passes from the one lock to the other is not missed.
  return is_locked(locks, arriving_byte(id)) || is_locked(locks, held_byte(id));
}

}  // namespace gpuvane
