#pragma once

// One run for all the ranks of a node, which enter and leave it as they please. It lives in a process of its own
// (python/gpuvane/_node_server.py), so that it outlasts any of them.
//
// The run is a series of stretches, each sampled by an InProcessMonitor, with a pause whenever no rank is in it. They
// all go into one recording. Whenever a rank leaves, the recording gets an end, which later frames annul. So the bytes
// up to there are a whole recording, from which that rank makes its summary.

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "library/monitor.h"
#include "monitor/rank_marks.h"

namespace gpuvane {

// Call it from one thread.
class NodeMonitor {
 public:
  // `copy` is an empty file that gets the recording too. The ranks read that, as the user's file may be replaced or be
  // a pipe. The job is `launcher` and its descendants.
  NodeMonitor(Fd copy, int launcher) : launcher_(launcher), copy_(std::move(copy)) {}

  // Starts a stretch, after ending any that is under way. The first that succeeds decides the recording's path.
  Result<> resume(MonitorOptions options);

  // Ends the stretch, and waits for the disk. `last_error` is as for InProcessMonitor::finish().
  void pause(std::string_view last_error = {});

  // Gives the recording an end, while sampling goes on.
  void end_for_now();

  // Stops writing to the user's file, which a later run is about to overwrite.
  void abandon_file();

  void mark(int rank, const std::string& printable_name, SteadyTime time);
  void leave(int rank);

  // Under Yama this process may not open a rank's memory, as it is no ancestor. A rank may always open its own.
  void borrow_memory(int pid, Fd memory);

  RunProgress take_progress() { return stretch_ ? stretch_->take_progress() : RunProgress(); }
  const ProbeEndpoint* probe() const { return probe_.get(); }
  std::uint64_t bytes_to_last_end() const { return bytes_to_last_end_; }
  std::vector<std::string> warnings() const;

 private:
  // A read of a stack that blocks is abandoned, and may outlive the monitor.
  struct BorrowedMemory {
    Result<Fd> open(int pid);

    std::mutex mutex;
    std::map<int, Fd> files;  // by pid
  };

  void take(Frame frame);
  void count_marks(const std::vector<RankMarks::Made>& marks);
  void write_end(const RunEnd& end);
  bool append(std::string_view bytes);

  int launcher_;
  RankMarks rank_marks_;
  std::shared_ptr<ProbeEndpoint> probe_;  // the ranks stay attached to it from one stretch to the next
  std::uint64_t bytes_to_last_end_ = 0;
  std::shared_ptr<BorrowedMemory> borrowed_ = std::make_shared<BorrowedMemory>();

  // The sampling thread uses these too.
  mutable std::mutex mutex_;
  Fd copy_;
  std::optional<RecordingFile> file_;
  std::optional<RecordingWriter> recorder_;
  std::uint64_t copied_bytes_ = 0;
  std::optional<SteadyTime> origin_;       // when the first frame was taken
  std::optional<Duration> stretch_start_;  // known from the stretch's first frame on
  RunEnd earlier_;                         // what the earlier stretches have left for the next frame or end
  std::deque<RankMarks::Made> unsampled_;  // the marks of this stretch that no frame has had yet
  std::vector<std::string> warnings_;

  std::unique_ptr<InProcessMonitor> stretch_;  // last, so that its thread ends before anything that it uses
};

}  // namespace gpuvane
