#pragma once

// --probe puts a small Python package into every Python process of a job, which reports to the monitor.
//
//   python/           is that package. Python loads it through a sitecustomize.py at the front of PYTHONPATH.
//   ProbeEndpoint     is what must exist before the job starts: the package's files, and a socket.
//   ProbeReceiver     reads the socket, and turns what has come into the ProbeReports of each frame.
//   probe_message.h   parses one datagram; probe_cards.h finds its card; probe_roll.h notices who is missing.
//
// A probe never waits for the monitor, and the monitor trusts nothing that a probe sends.

#include <string>

#include "base/file.h"
#include "base/time.h"
#include "process/command.h"

namespace gpuvane {

enum class ProbeStart {
  with_command,  // every process of the job inherits environment()
  from_within,   // a process that is already running attaches itself
};

class ProbeEndpoint {
 public:
  // `interval` is the monitor's. A failure is only noted in problem(), as the job runs in any case.
  ProbeEndpoint(Duration interval, bool wants_stacks, ProbeStart start);
  ProbeEndpoint(const ProbeEndpoint&) = delete;
  ProbeEndpoint& operator=(const ProbeEndpoint&) = delete;
  ~ProbeEndpoint() { remove(); }

  const std::string& problem() const { return problem_; }
  ProbeStart start() const { return start_; }
  bool wants_stacks() const { return wants_stacks_; }

  // These are empty if there is a problem.
  const std::string& code_folder() const { return code_folder_; }
  const std::string& address() const { return address_; }  // for attach() of the package
  const Fd& socket() const { return socket_; }

  // What makes a process, and those that it starts, load the probe. Monitors around us keep theirs.
  EnvironmentChanges environment() const;

  // For the process that does not receive. Once none has the socket, the probes switch themselves off.
  void close_socket() { socket_.close(); }

  void remove();

 private:
  Result<> open(Duration interval);
  std::string socket_path() const { return directory_ + "/probe"; }

  bool wants_stacks_;
  ProbeStart start_;
  std::string problem_;
  std::string code_folder_;
  std::string address_;
  std::string directory_;
  Fd socket_;
};

}  // namespace gpuvane
