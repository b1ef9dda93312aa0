#pragma once

#include <bitset>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "importers/table/row.h"
#include "importers/log_clock.h"
#include "importers/warnings.h"
#include "model/frame.h"

namespace gpuvane::importers {

tl::unexpected<Error> too_many_devices();
tl::unexpected<Error> too_many_processes();
tl::unexpected<Error> cut_off_log();

// Gathers the rows of a round into one frame, which it reuses, and hands it to the sink.
class FrameBuilder {
 public:
  FrameBuilder(FrameSink& sink, std::optional<Duration> interval, Warnings& warnings)
      : sink_(sink), warnings_(warnings), timeline_(interval) {}

  // Ends the round first if the row belongs to the next. A row that does not say which GPU it is gives false.
  Result<bool> add(const Row& row);
  // Adds a GPU that the driver could not reach, if an earlier row or its index tells which it is.
  bool add_lost(const GpuLabel& gpu, std::string_view why);
  // Hands on a whole round, whose GPUs are in any order.
  void add(Frame& frame, const std::optional<Timestamp>& time);

  // `time` is for rows that have none of their own.
  void begin_round(const Timestamp& time);
  void end_round();
  void discard_round();

  void set_host(std::string_view host);
  const std::string& host() const { return host_; }
  std::size_t count() const { return count_; }

 private:
  // The text is kept as written, to compare rows with.
  struct KnownGpu {
    std::string uuid;
    std::string pci;
    std::string name;
    std::shared_ptr<const Device> device;
  };

  std::optional<int> find_index(const GpuLabel& gpu) const;
  bool starts_round(int index, const std::optional<Timestamp>& time) const;
  const std::shared_ptr<const Device>& describe(int index, const GpuLabel& gpu);
  DeviceSample& next_sample(int index, const GpuLabel& gpu);

  FrameSink& sink_;
  Warnings& warnings_;
  Timeline timeline_;
  std::vector<KnownGpu> known_;  // by index
  std::string written_host_;
  std::string host_;
  std::size_t count_ = 0;

  Frame frame_;
  std::size_t rows_ = 0;
  std::bitset<kMaxDevices> in_round_;
  std::optional<Timestamp> first_row_time_;
  std::optional<Timestamp> announced_time_;
  int last_index_ = -1;
  Duration last_time_{};
};

}  // namespace gpuvane::importers
