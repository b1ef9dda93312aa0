#pragma once

// Writes Chrome's trace JSON, which Perfetto opens, one event at a time. Times may count from any epoch, as long as all
// count from the same.

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "base/time.h"
#include "text/json_writer.h"

namespace gpuvane {

class TraceEvents {
 public:
  struct Slice {
    std::string_view category;
    std::string_view name;
    Duration from;
    Duration to;
  };
  using Details = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  explicit TraceEvents(std::string& out);

  void name_process(int pid, std::string_view name);
  void count(int pid, std::string_view name, Duration at, double value);

  // Slices on one track must nest, so one that would overlap an earlier one gets a further track of the same name.
  void slice(int pid, const std::string& track, const Slice& slice, Details details = {});

  void close();

 private:
  struct Thread {
    int tid;
    Duration busy_until;
  };

  template <typename Members>
  void event(std::string_view phase, std::string_view name, int pid, int tid, Members members);
  int free_thread(int pid, const std::string& track, const Slice& slice);

  std::string& out_;
  bool is_first_ = true;
  std::multimap<std::pair<int, std::string>, Thread> threads_;
};

}  // namespace gpuvane
