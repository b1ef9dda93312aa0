#pragma once

// gpuvane's C++ API: the GPUs of any vendor, read in your own process. docs/cpp.md describes it.
//
// Everything here is thread-safe. Errors are returned, not thrown. No call waits more than a few seconds for a GPU
// that hangs, though the first may wait 30 s for a driver to start.

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#define GPUVANE_EXPORT __attribute__((visibility("default")))

namespace gpuvane::api {

// A value, or a message for the user that says why there is none.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(std::optional<T> value, std::string error) : value_(std::move(value)), error_(std::move(error)) {}

  explicit operator bool() const { return value_.has_value(); }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }
  const std::string& error() const { return error_; }

 private:
  std::optional<T> value_;
  std::string error_;
};

// Text that is unknown is empty.
struct Device {
  int index = 0;
  std::string uuid;
  std::string name;
  std::string vendor;
  std::string driver;
  std::string driver_version;
  std::string pci;
};

struct Process {
  int pid = 0;
  std::string user;
  std::string name;
  std::string command;
  std::optional<double> memory_used_mib;
  std::optional<double> utilization_percent;
};

enum class State { ok, asleep, unresponsive, lost };

struct Gpu {
  Device device;
  State state = State::ok;
  std::string error;                                                  // why it cannot be read
  std::map<std::string, std::optional<double>, std::less<>> metrics;  // each field that was asked for
  std::map<std::string, std::string, std::less<>> notes;  // why a metric or "processes" is unknown or doubtful
  std::vector<Process> processes;
  std::vector<int> xids;  // Xid errors since the watch's previous sample, if `last_xid` is among its fields
};

struct Snapshot {
  std::chrono::system_clock::time_point time;
  std::vector<Gpu> gpus;
};

struct Selection {
  std::vector<std::string> fields{};  // as `gpuvane fields` lists them; if empty, those of `gpuvane status`
  std::string gpus = "all";           // as for --gpus: "0,2", "0-3" or the start of a UUID
  bool processes = true;
};

GPUVANE_EXPORT Result<std::vector<Device>> devices();

GPUVANE_EXPORT Result<Snapshot> snapshot(const Selection& selection = {});

// Samples on a thread of its own until it is destroyed. Its methods fail in a forked child, and after a fault that has
// ended the sampling.
class GPUVANE_EXPORT Watch {
 public:
  // Returns once the first sample has been taken. The period is at least 1 ms.
  static Result<Watch> start(const Selection& selection, std::chrono::microseconds period,
                             std::chrono::microseconds keep = std::chrono::minutes(1));

  Watch(Watch&&) noexcept;
  Watch& operator=(Watch&&) noexcept;
  ~Watch();

  Result<Snapshot> latest() const;

  // The samples that no earlier call has returned, oldest first. None is missing unless it is older than `keep`.
  Result<std::vector<Snapshot>> since_last_call();

 private:
  struct Running;

  explicit Watch(std::unique_ptr<Running> running);

  std::unique_ptr<Running> running_;
};

}  // namespace gpuvane::api
