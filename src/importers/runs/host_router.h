#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "model/frame.h"

namespace gpuvane {

// Where one host's frames came from.
struct HostOrigin {
  std::string host;  // empty if nothing names it
  std::string path;  // of its first file, printable; empty if it came from no file
};

// A name for each: its host's if that tells it from the others, or else its file's.
std::vector<std::string> distinct_names(std::span<const HostOrigin> origins);

// Passes each frame to the sink of its host, so that the samples of two machines never end up in one analysis.
//
// Frames are told apart by the name of their host. A file that names none, such as most logs of nvidia-smi, is judged
// by its first frame's UUIDs: it goes on with the host that has the same cards, and is a new host if other cards have
// its indices. With neither names nor UUIDs it is taken for more of the same host, provided that there is only one.
class HostRouter final : public FrameSink {
 public:
  // Is called once for each host. An error ends the routing, and becomes the status.
  using MakeSink = std::function<Result<FrameSink*>(const std::string& name)>;

  explicit HostRouter(MakeSink make_sink) : make_sink_(std::move(make_sink)) {}

  // For a source that knows its hosts in advance. Their sinks are then made in the order of these calls.
  void declare(const std::string& host);
  // Call before the frames of each file.
  void begin_file(std::string path);
  void add(const Frame& frame) override;

  // Once this is an error, frames are dropped, and the caller should stop reading.
  const Result<>& status() const { return status_; }
  // The hosts, in the order in which their sinks were made. Fails if there are several, and a file could be of any.
  Result<std::vector<HostOrigin>> finish() const;

 private:
  struct Route {
    HostOrigin origin;
    FrameSink* sink = nullptr;
    bool is_declared = false;
    std::vector<std::shared_ptr<const Device>> cards;  // those of its first frame
  };

  Route* find_route(const Frame& frame);
  Route* find_route_by_cards(const Frame& frame);
  Route* open_route(const std::string& host);

  MakeSink make_sink_;
  std::deque<Route> routes_;
  Route* current_ = nullptr;  // null at the start of a file
  std::string path_;
  std::string unattributed_path_;  // a file that was joined to a host without any evidence
  Result<> status_;
};

// For a consumer that can take only one machine: gives `sink` for the first host, and refuses a second.
HostRouter::MakeSink only_one_host(FrameSink& sink);

}  // namespace gpuvane
