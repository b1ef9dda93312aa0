#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"
#include "host/procfs.h"
#include "model/job.h"

namespace gpuvane {

// Tells what a thread is doing from its state in /proc/PID/stat and from the kernel function in which it waits.
Activity classify_activity(char state, std::string_view wait_channel);

// Reads, again and again, what one process does. None of its files needs the lock on the process's memory, so a read
// does not block even while the process is stuck in a driver.
class ProcessMeter {
 public:
  // Reading an open file again costs a third as much as opening it, but takes four descriptors for each process.
  ProcessMeter(const std::string& root, int pid, bool keeps_files_open);

  // Returns false if the process has ended, even if its pid has been given to another.
  bool read();

  // These are as of the last read.
  const ProcessStat& stat() const { return stat_; }
  Activity activity() const { return activity_; }
  const Metrics& metrics() const { return metrics_; }                // all of kJobProcessFields but proportional_mib
  bool has_main_thread_run() const { return has_main_thread_run_; }  // since the read before; true if it is not known

  // The kernel adds the I/O of a child that has ended to its parent's. This keeps it from being counted twice.
  void expect_to_inherit(const ProcessMeter& child);

 private:
  enum class File { schedstat, stat, wchan, io, status };

  struct IoCounter {
    double raw_mib = 0;
    double expected_mib = 0;  // of children that have ended, and not yet in `raw_mib`
    double inherited_mib = 0;
  };

  // The text is empty if the file cannot be read, and is valid until `buffer` is used again.
  std::string_view text_of(File file, std::span<char> buffer);
  void read_schedule(std::span<char> buffer);
  void read_resident_size();
  void read_io(std::span<char> buffer);

  std::string directory_;
  bool keeps_files_open_;
  std::array<Fd, 5> files_;
  std::string schedule_;
  bool has_main_thread_run_ = true;
  ProcessStat stat_;
  Activity activity_ = Activity::unknown;
  std::array<IoCounter, 3> io_;
  Metrics metrics_;
};

}  // namespace gpuvane
