#pragma once

// What the engine asks of a driver. Any call here may block for good. Calls to one reader never overlap, though
// they may come from different threads.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/time.h"
#include "host/os.h"
#include "model/frame.h"

namespace gpuvane {

struct Query {
  FieldSet fields;
  bool processes = false;    // and with them the MIG instances or partitions
  FieldSet instance_fields;  // set by the engine: all that is watched, even what the whole GPU does not support
  bool provenance = false;
  bool details = false;  // for the engine, which then calls read_details()
};

// Why a whole device cannot be read at present.
struct Outage {
  DeviceState state = DeviceState::lost;
  Status status = Status::error;  // given to each of its values
  std::string message;
};

using ReadResult = tl::expected<void, Outage>;

class DeviceReader {
 public:
  virtual ~DeviceReader() = default;

  // Called first, and again after each outage. May take seconds while the driver sets the card up.
  virtual ReadResult attach() = 0;

  // Fills in what the backend could not know without attaching. Called until the device has a name and a UUID.
  virtual void identify(Device& device) = 0;

  // Called once, after identify(), if anyone asks.
  virtual DeviceDetails read_details() { return {}; }

  // Adds what `query` asks for to `sample`. It may add more fields, and leave out one that has no newer value yet.
  virtual ReadResult read(const Query& query, DeviceSample& sample) = 0;
};

struct FoundDevice {
  Device device;  // the engine sets the index
  std::unique_ptr<DeviceReader> reader;
};

class ReadLog;

struct Platform {
  std::string root;  // stands in for "/"
  const Clock* clock = &system_clock();
  Duration first_window = 200ms;      // over which a rate is measured when it is first asked for
  std::shared_ptr<ReadLog> read_log;  // if any, it is told of every file that is read
  tl::expected<os::PerfCounter, int> (*open_counter)(const os::PerfEvent&) = os::open_perf_counter;
};

// Starts one driver. If there are no devices, the error says what was looked for.
using Backend = std::function<Result<std::vector<FoundDevice>>(const Platform&)>;

// In the order in which their devices are numbered.
std::vector<Backend> all_backends();

}  // namespace gpuvane
