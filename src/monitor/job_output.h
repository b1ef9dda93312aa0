#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/frame.h"

namespace gpuvane {

// Knows the regular files behind a job's stderr and stdout, and where this run's part of each begins. They are read
// only after a failure. Nothing is put between the job and its streams, so a terminal or a pipe gives nothing.
class JobOutput {
 public:
  // Notes our own streams, which the command inherits. Call it before the command starts.
  void note_own_streams();

  // Notes the streams of the job's GPU processes, which a script may have redirected.
  void note_streams_in(const Frame& frame);

  // The line that names the job's failure, or "".
  std::string find_error() const;

 private:
  struct Stream {
    std::string path;
    std::pair<unsigned long long, unsigned long long> file;  // its device and inode
    long start = 0;
  };

  void note(const std::string& path);

  std::vector<Stream> streams_;
  std::set<int> noted_pids_;
};

}  // namespace gpuvane
