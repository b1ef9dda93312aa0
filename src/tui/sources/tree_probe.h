#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "engine/threads/condition.h"
#include "stacks/memory_opener.h"
#include "tui/model/tree_track.h"

namespace gpuvane::tui {

// Reads one process tree and its Python stacks twice a second, on a thread of its own, while its page is open.
class TreeProbe {
 public:
  struct Aim {
    int top_pid = 0;
    std::vector<int> gpu_pids;

    friend bool operator==(const Aim&, const Aim&) = default;
  };

  // `root` is the directory that holds /proc. `wake` is called on that thread after each read.
  TreeProbe(std::string root, Aim aim, MemoryOpener open_memory, std::function<void()> wake);
  TreeProbe(const TreeProbe&) = delete;
  TreeProbe& operator=(const TreeProbe&) = delete;
  ~TreeProbe();

  const Aim& aim() const { return aim_; }

  // A copy of what has been read so far, or why reading has stopped.
  Result<TreeTrack> track();

 private:
  void read_until_stopped(const std::string& root, const MemoryOpener& open_memory);
  void fail(const Error& error);

  Aim aim_;
  std::function<void()> wake_;
  std::stop_source stop_;
  Condition condition_;  // guards `track_`
  Result<TreeTrack> track_;
  std::thread thread_;
};

}  // namespace gpuvane::tui
