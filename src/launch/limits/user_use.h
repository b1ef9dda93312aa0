#pragma once

// The CPU and memory of all of one user's processes.

#include <map>
#include <string>

#include "base/time.h"
#include "host/procfs.h"

namespace gpuvane {

struct UserReading {
  SteadyTime time;
  std::map<int, ProcessStat> processes;

  // An upper bound: it counts a shared page once for each process.
  double resident_mib() const;
};

// `root` stands in for "/".
UserReading read_user(const std::string& root, unsigned uid, SteadyTime now);

// The mean number of cores in use, counting processes that came and went in between.
double cores_used(const UserReading& earlier, const UserReading& later);

// The user's proportional set size (PSS), in which a shared page is divided among the processes that map it. It is slow
// to read. The kernel shows it only for our own processes, so another user's count by their resident size.
double proportional_mib(const std::string& root, const UserReading& reading);

}  // namespace gpuvane
