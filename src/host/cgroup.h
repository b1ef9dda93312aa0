#pragma once

#include <string>
#include <string_view>

namespace gpuvane {

// The container and the Slurm job that a process runs in. A member is empty if there is none.
struct Confinement {
  std::string container;  // the short id that `docker ps` shows, or an LXC container's name
  std::string slurm_job;
};

// Parses the text of /proc/<pid>/cgroup, for cgroup version 1 or 2.
Confinement parse_cgroup(std::string_view text);

// Recognises a Slurm unique id (SLUID) such as "sEKNKTV3WPV500". Since Slurm 26.05 a job's cgroup is named by that id
// and not by the job's number.
bool is_slurm_sluid(std::string_view job);

}  // namespace gpuvane
