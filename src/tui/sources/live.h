#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/threads/reservation_poller.h"
#include "engine/watch.h"
#include "recording/compressed_frames.h"
#include "tui/sources/process_probe.h"
#include "tui/sources/source.h"
#include "tui/sources/tree_probe.h"

namespace gpuvane::tui {

struct LiveOptions {
  std::vector<int> gpus;
  Duration period = 1s;
  std::string host;
  std::string user;
  bool may_signal = true;
  LedgerViewReader read_ledger_view;  // optional
  MemoryOpener open_memory;           // without it, no stacks are read

  // Called on a sampling thread when there is a new frame for catch_up().
  std::function<void()> wake;

  // Stores the frames in a file, and gives a message that names it.
  std::function<Result<std::string>(CompressedFrameBuffer& history)> save;
};

// This machine's GPUs. They are sampled on other threads, so that keys are answered even while a GPU hangs.
class Live final : public Source {
 public:
  // The engine must outlive it.
  Live(Engine& engine, LiveOptions options);

  std::optional<Duration> catch_up(const View& view) override;
  Scene scene() const override;
  Result<std::string> carry_out(const Request& request) override;

 private:
  // Reading every field is slow, so it is done only for the GPU whose page is open.
  struct CloseUp {
    int gpu;
    std::unique_ptr<Watch> watch;
    std::shared_ptr<const Frame> frame;
  };

  std::unique_ptr<Watch> start_main_watch();
  void aim_close_up(std::optional<int> gpu);
  std::optional<TreeProbe::Aim> tree_aim(const View& view) const;
  void aim_tree_probe(const View& view);
  Result<std::string> send(const SignalOrder& order) const;

  Engine& engine_;
  LiveOptions options_;
  Model model_;
  CompressedFrameBuffer saved_history_;
  ProcessProbe probe_;
  ReservationPoller reservation_poller_;
  std::shared_ptr<const LedgerView> ledger_view_ = reservation_poller_.latest();
  History::Cursor cursor_ = 0;
  SteadyTime last_frame_at_;
  std::optional<Duration> overdue_;
  std::optional<CloseUp> close_up_;
  std::optional<TreeProbe> tree_probe_;
  Result<TreeTrack> tree_;
  std::unique_ptr<Watch> watch_;
};

}  // namespace gpuvane::tui
