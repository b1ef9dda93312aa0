#pragma once

#include <bitset>
#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "importers/frame_stamper.h"
#include "importers/table/row.h"
#include "importers/warnings.h"
#include "model/frame.h"

namespace gpuvane::importers {

tl::unexpected<Error> too_many_devices();
tl::unexpected<Error> too_many_processes();
tl::unexpected<Error> cut_off_log();

// Turns the rows of a log into frames for the sink. A round is one pass of the logger over a host's GPUs, and becomes
// one frame. Each host that the log names has its own GPUs, round and clock, so their rows may come in any mixture.
class FrameBuilder {
 public:
  FrameBuilder(FramePipe& pipe, std::optional<Duration> interval, Warnings& warnings);
  FrameBuilder(const FrameBuilder&) = delete;
  FrameBuilder& operator=(const FrameBuilder&) = delete;

  // Says whose the next samples are. An empty name means the same host as before, and samples from before the first
  // name count as that host's. Fails if there are too many hosts.
  Result<> select_host(std::string_view name) {
    return name.empty() || name == host_->written_name ? Result<>() : change_host(name);
  }

  // Ends the host's round first if the row belongs to the next. Returns false if the row does not say which GPU it is.
  Result<bool> add(const Row& row);
  // Adds a GPU that the driver could not reach. Returns false unless its index or an earlier row tells which it is.
  bool add_lost(const GpuLabel& gpu, std::string_view why);
  // Passes on a whole round of the selected host. Its GPUs may be in any order, and are taken from it.
  void add(Frame& frame, const std::optional<Timestamp>& time);

  // Warns if another card had this index of the selected host before, and fails if cards take turns at it. The UUID and
  // the address may be empty. add() does this for a row, but not for a frame.
  Result<> check_card(int index, std::string_view uuid, std::string_view pci);

  // These three apply to every host. `time` is for rows that have none of their own.
  void begin_round(const Timestamp& time);
  void end_round();
  void discard_round();

  // Passes on all that is left.
  void finish();

  // How many rows the open round of that host has. Where rows do not name their GPUs, this is the next one's index.
  int rows_in_round(std::string_view host) const;

  // Empty unless the log names a host.
  const std::string& first_host() const { return hosts_.front().name; }
  // The number of frames so far, of all hosts together.
  std::size_t count() const { return count_; }

 private:
  struct CardsAtIndex {
    std::string first;
    std::string previous;
    std::string latest;
  };

  // The text is kept as the log wrote it, so that each row can be compared with it cheaply.
  struct KnownGpu {
    std::string uuid;
    std::string pci;
    std::string name;
    std::shared_ptr<const Device> device;
    CardsAtIndex by_uuid;
    CardsAtIndex by_address;
  };

  struct HostState {
    std::optional<int> find_index(const GpuLabel& gpu) const;
    const std::shared_ptr<const Device>& describe(int index, const GpuLabel& gpu);
    DeviceSample& next_sample(int index, const GpuLabel& gpu);
    void clear_round();

    std::size_t position = 0;  // in `hosts_`
    std::string written_name;
    std::string name;             // printable
    std::vector<KnownGpu> known;  // by index

    // The open round. The samples are reused, so only the first `rows` belong to it.
    std::vector<DeviceSample> gpus;
    std::size_t rows = 0;
    std::bitset<kMaxDevices> in_round;
    std::optional<Timestamp> first_row_time;
    int last_index = -1;
    Duration last_time{};
  };

  Result<> change_host(std::string_view name);
  Result<> follow_cards(int index, std::string_view card, CardsAtIndex& cards);
  bool starts_round(int index, const std::optional<Timestamp>& time) const;
  void end_round_of(HostState& host);
  void end_selected_round();
  void emit(HostState& host, std::vector<DeviceSample>& gpus, const std::optional<Timestamp>& time);

  FrameStamper stamper_;
  Warnings& warnings_;
  std::deque<HostState> hosts_;  // never empty
  HostState* host_;              // the selected one
  bool has_replaced_card_ = false;
  bool has_whole_frames_ = false;  // their samples may have processes, so rows cannot reuse them
  std::optional<Timestamp> announced_time_;
  std::size_t count_ = 0;
};

}  // namespace gpuvane::importers
