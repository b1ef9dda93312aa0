#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include <gtest/gtest.h>

#include "backends/apple/backend.h"
#include "backends/drm/backend.h"
#include "base/units.h"
#include "support/manual_clock.h"

namespace gpuvane {

// A tree that stands in for "/", and a clock that moves only when told.
class FakeMachine : public ::testing::Test {
 protected:
  FakeMachine() {
    EXPECT_NE(mkdtemp(platform.root.data()), nullptr);
    std::filesystem::create_directory(platform.root + "/proc");
  }
  ~FakeMachine() override { std::filesystem::remove_all(platform.root); }

  std::filesystem::path full_path(const std::string& path) const {
    std::filesystem::path full = platform.root + '/' + path;
    std::filesystem::create_directories(full.parent_path());
    return full;
  }

  void write(const std::string& path, const auto& content) const { std::ofstream(full_path(path)) << content; }
  void link(const std::string& path, const std::string& target) const {
    std::filesystem::create_symlink(target, full_path(path));
  }
  void remove(const std::string& path) const { std::filesystem::remove_all(full_path(path)); }

  // Adds card N with the render node 128 + N, and returns the folder of its device.
  std::string add_card(int number, std::string_view driver, std::string_view pci,
                       std::string_view ids = "8086:56A0") const {
    std::string device = fmt::format("sys/class/drm/card{}/device/", number);
    write(device + "uevent", pci.empty() ? fmt::format("DRIVER={}\n", driver)
                                         : fmt::format("DRIVER={}\nPCI_ID={}\nPCI_SLOT_NAME={}\n", driver, ids, pci));
    write(device + fmt::format("drm/renderD{}/dev", 128 + number), "");
    return device;
  }

  void set_client(int pid, int fd, const std::string& fdinfo, const std::string& node = "renderD128") const {
    write(fmt::format("proc/{}/fdinfo/{}", pid, fd), fdinfo);
    remove(fmt::format("proc/{}/fd/{}", pid, fd));
    link(fmt::format("proc/{}/fd/{}", pid, fd), "/dev/dri/" + node);
  }

  void hide_other_processes() const { link("proc/self/ns/pid", "pid:[4026532999]"); }

  // Finds the devices if need be, lets time pass, and reads one of them as the engine would.
  DeviceSample sample(Duration after = 1s, std::size_t index = 0) {
    if (devices.empty()) devices = backend(platform).value();
    clock.advance(after);
    DeviceReader& reader = *devices.at(index).reader;
    DeviceSample sample;
    const ReadResult result = reader.attach().and_then([&] {
      reader.identify(devices[index].device);
      return reader.read({.fields = FieldSet::all_of_gpu(), .processes = true}, sample);
    });
    if (!result) sample.state = result.error().state;
    return sample;
  }

  ManualClock clock;
  Platform platform{
      .root = std::filesystem::temp_directory_path() / "gpuvane-XXXXXX", .clock = &clock, .first_window = 0s};
  Backend backend = drm::find_devices;
  std::vector<FoundDevice> devices;
};

// "50", "50 partial" or "no_data"
inline std::string shown(Value value) {
  const std::string status(status_name(value.status()));
  if (!value.number()) return std::string(status);
  return format_number(*value.number()) + (value.status() == Status::ok ? "" : ' ' + status);
}

inline std::string shown(const DeviceSample& sample, Field field = Field::utilization_percent) {
  return shown(sample.metrics[field]);
}

// "100: 50%, 12 MiB; 200: …"
inline std::string processes_of(const DeviceSample& sample) {
  std::string text;
  for (const Process& process : sample.processes) {
    text +=
        fmt::format("{}{}: {}%, {} MiB", text.empty() ? "" : "; ", process.pid,
                    shown(process.metrics[Field::utilization_percent]), shown(process.metrics[Field::memory_used_mib]));
  }
  return text;
}

inline std::string client(std::string_view driver, std::string_view pci, int id, std::string_view rest) {
  return fmt::format("pos:\t0\ndrm-driver:\t{}\n{}drm-client-id:\t{}\n{}\n", driver,
                     pci.empty() ? "" : fmt::format("drm-pdev:\t{}\n", pci), id, rest);
}

inline std::string busy_ms(std::string_view engine, long milliseconds) {
  return fmt::format("drm-engine-{}:\t{} ns\n", engine, milliseconds * 1'000'000);
}

inline constexpr std::string_view kDiscretePci = "0000:03:00.0";
inline constexpr std::string_view kIntegratedPci = "0000:00:02.0";

}  // namespace gpuvane
