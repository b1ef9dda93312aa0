#pragma once

#include <deque>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "engine/threads/condition.h"
#include "model/frame.h"

namespace gpuvane {

// Knows the regular files behind a job's stderr and stdout, and where this run's part of each begins. They are read
// only after a failure. Nothing is put between the job and its streams, so a terminal or a pipe gives nothing.
class JobOutput {
 public:
  // Notes our own streams, which the command inherits. Call it before the command starts.
  void note_own_streams();

  // Notes the streams of the job's GPU processes, which a script may have redirected. It does not wait for their
  // file system, whose server may be dead.
  void note_streams_in(const Frame& frame);

  // The line that names the job's failure, or "".
  std::string find_error() const;

 private:
  struct Stream {
    std::string path;
    std::pair<unsigned long long, unsigned long long> file;  // its device and inode
    long start = 0;
  };

  // The thread that looks at the files shares this, as it may be stuck for longer than we live.
  struct Notes {
    void note(const std::string& path);
    void note_waiting();

    Condition condition;              // guards the rest
    std::deque<std::string> waiting;  // the thread runs while there is any, and looks at the first
    std::vector<Stream> streams;
  };

  void note_later(const std::string& path);
  std::vector<Stream> noted_streams() const;

  std::shared_ptr<Notes> notes_ = std::make_shared<Notes>();
  std::set<int> noted_pids_;
};

}  // namespace gpuvane
