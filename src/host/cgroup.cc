#include "host/cgroup.h"

#include "base/text.h"
#include "base/units.h"

namespace gpuvane {
namespace {

constexpr std::size_t kContainerIdLength = 64;
constexpr std::size_t kShortIdLength = 12;

// Runtimes name the group "<id>" or "<runtime>-<id>.scope".
std::string_view container_in(std::string_view group) {
  if (constexpr std::string_view kLxc = "lxc.payload."; group.starts_with(kLxc)) return group.substr(kLxc.size());
  group = group.substr(0, group.find('.'));
  const std::string_view id = group.substr(group.rfind('-') + 1);
  const bool is_id =
      id.size() == kContainerIdLength && id.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  return is_id ? id.substr(0, kShortIdLength) : "";
}

std::string_view slurm_job_in(std::string_view group) {
  if (is_slurm_sluid(group)) return group;
  constexpr std::string_view kJob = "job_";
  return group.starts_with(kJob) && parse_integer<unsigned>(group.substr(kJob.size())) ? group.substr(kJob.size()) : "";
}

}  // namespace

bool is_slurm_sluid(std::string_view job) {
  constexpr std::size_t kLength = 14;
  return job.size() == kLength && job.starts_with('s') &&
         job.find_first_not_of("0123456789ABCDEFGHJKMNPQRSTVWXYZ", 1) == std::string_view::npos;
}

Confinement parse_cgroup(std::string_view text) {
  Confinement found;
  for (const std::string_view line : split(text, '\n')) {
    const bool under_slurm = line.find("slurm") != std::string_view::npos;
    for (const std::string_view group : split(line, '/')) {
      if (const auto container = container_in(group); !container.empty()) found.container = printable(container);
      if (const auto job = slurm_job_in(group); under_slurm && !job.empty()) found.slurm_job = job;
    }
  }
  return found;
}

}  // namespace gpuvane
