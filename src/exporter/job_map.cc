#include "exporter/job_map.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/file.h"
#include "base/text.h"

namespace gpuvane::exporter {
namespace {

// The number of jobs is limited, because each one repeats every series of its GPU.
constexpr std::size_t kMostMappedJobs = 32;
constexpr std::size_t kLongestJobName = 128;

// Anything but a regular file counts as empty, since opening a FIFO would wait for a writer.
std::string read_regular_file(const std::string& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return "";
  return read_file(path, std::size_t{64} << 10).value_or("");
}

}  // namespace

std::vector<Labels> read_job_labels(const std::string& directory, int gpu, std::optional<int> gpu_instance) {
  const std::string name = gpu_instance ? fmt::format("{}.{}", gpu, *gpu_instance) : std::to_string(gpu);
  const std::string lines = directory.empty() ? "" : read_regular_file(directory + '/' + name);
  std::vector<Labels> jobs;
  for (const std::string_view line : split(lines, '\n')) {
    if (trim(line).empty() || jobs.size() == kMostMappedJobs) continue;
    Labels job = Labels().with("hpc_job", printable(trim(line).substr(0, kLongestJobName)));
    if (std::ranges::count(jobs, job.text(), &Labels::text) == 0) jobs.push_back(std::move(job));
  }
  if (jobs.empty()) jobs.emplace_back();
  return jobs;
}

}  // namespace gpuvane::exporter
