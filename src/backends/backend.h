#pragma once

// The interface between the engine and the GPU drivers.
//
// A backend is a function that finds the devices of one driver and returns a DeviceReader for each. The reader answers
// a Query by filling in a DeviceSample. The engine does everything else: it runs the threads, enforces deadlines,
// numbers the devices, and decides how often each field is worth reading. Most backends do not implement DeviceReader
// themselves, but list where each field comes from (backends/sources.h).
//
// A backend only reads, and changes no setting. It takes its file system root and its clock from a Platform, so that
// tests and saved captures can stand in for a machine. Any call may block forever, which must cost only that device.
// Calls to one reader never overlap, though they may come from different threads.
//
// A DRM driver with standard fdinfo needs no code, and one with more metrics needs only a drm::Driver. For any other
// device, start from adreno/ if it has files of its own, or from ascend/ if it has a vendor's library:
//
// 1. Write find_devices(const Platform&) in a new folder, and list it in backend.cc.
// 2. Add each field's sources to a Sources, best first, and pass it to make_reader(). A value that cannot be read is
//    unknown, never 0, and a sleeping card must not be woken.
// 3. Read files through kernel::Path, so that captures save them. Keep parsing apart from reading so that it can be
//    fuzzed, and pass every name from a driver through printable().
// 4. For a new vendor, add a row to model/vendor.h, with the variable that limits a program to some of its cards.
// 5. Test on a made-up tree (tests/backends/fake_machine.h) or a simulated library, and on a capture if you have the
//    device.
// 6. Add the backend to the first two tables of docs/gpus.md, and say what it was tested on.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/time.h"
#include "host/os.h"
#include "model/frame.h"

namespace gpuvane {

// When a reader may ask its driver for the list of processes, if that is costly. Each value asks for more than the one
// before it. A reader whose list is cheap ignores this.
enum class Listing {
  never,      // only the MIG instances are wanted
  if_in_use,  // as the next, except that a card without load or memory in use is taken to have no processes
  budgeted,   // when the list may have changed, as far as the DriverBudget allows
  now,        // a decision depends on it
};

struct Query {
  FieldSet fields;
  bool processes = false;  // also asks for the MIG instances or partitions
  Listing listing = Listing::budgeted;
  // The engine sets this to every field that is watched. It includes fields that the whole GPU does not support,
  // because an instance may still support them.
  FieldSet instance_fields;
  bool provenance = false;
  bool details = false;  // readers ignore this; it makes the engine call read_details()
};

// Why a whole device cannot be read at present.
struct Outage {
  DeviceState state = DeviceState::lost;
  Status status = Status::error;  // the status that each of the device's values gets
  std::string message;
};

using ReadResult = tl::expected<void, Outage>;

class DeviceReader {
 public:
  virtual ~DeviceReader() = default;

  // Connects to the device. The engine calls it first, and again after each outage. It may take seconds while the
  // driver sets the card up.
  virtual ReadResult attach() = 0;

  // Fills in what the backend could not know before attaching. The engine repeats the call until the device has a name
  // and a UUID.
  virtual void identify(Device& device) = 0;

  // The engine calls this once, after identify(), and only if a query asks for details.
  virtual DeviceDetails read_details() { return {}; }

  // Adds what `query` asks for to `sample`. It may add other fields too, and may leave out a field that has no newer
  // value yet.
  virtual ReadResult read(const Query& query, DeviceSample& sample) = 0;
};

struct FoundDevice {
  Device device;  // the engine sets the index
  std::unique_ptr<DeviceReader> reader;
};

class DriverBudget;
class ReadLog;

struct Platform {
  std::string root;  // stands in for "/"
  const Clock* clock = &system_clock();
  Duration first_window = 200ms;         // how long a rate is measured when it is first asked for
  std::shared_ptr<ReadLog> read_log;     // if set, it records every file that is read
  std::shared_ptr<DriverBudget> budget;  // shared by all the readers; the engine sets it
  tl::expected<os::PerfCounter, int> (*open_counter)(const os::PerfEvent&) = os::open_perf_counter;
};

// Starts one driver and finds its devices. If there are none, the error says what was looked for.
using Backend = std::function<Result<std::vector<FoundDevice>>(const Platform&)>;

namespace nvml {
struct DriverProgram;
}

// Returns the backends in the order in which their devices are numbered.
std::vector<Backend> all_backends();

// The same, with NVML in a process of its own (nvml/driver_process/driver_process.h).
std::vector<Backend> all_backends(const nvml::DriverProgram& program);

}  // namespace gpuvane
