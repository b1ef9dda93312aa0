#pragma once

// The data that the screen shows. A Scene and a View together decide every cell, so drawing has no state of its own.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "analysis/fleet/free_gpus.h"
#include "model/reservation.h"
#include "tui/model/model.h"

namespace gpuvane::tui {

// What the kernel says about a running process. Recordings do not hold this.
struct Vitals {
  std::uint64_t start_ticks = 0;  // tells the process from a later one with the same pid
  int family = 0;                 // the same for the ranks that one launcher started
  Duration age{};
  std::optional<double> cpu_percent;  // 100 is one core
};

using VitalsByPid = std::map<int, Vitals>;

// Where a replay stands.
struct Playback {
  Duration position{};
  Duration length{};
  double speed = 1;
  bool is_paused = false;
  std::span<const Duration> landmarks;  // the positions at which findings arise, in order
};

// One host on a screen of many. It has a model of its own, in which its GPUs keep their own indices.
struct HostScene {
  std::string name;
  Model model;
  std::map<int, GpuUse> uses;  // by GPU index
  LedgerView ledger_view;
  std::string error;  // why it does not answer
};

// What a screen of many hosts adds to a scene.
struct FleetScene {
  std::vector<HostScene> hosts;  // in the order in which they were first seen, so that a position names one for good
  GpuTrack mean_of_all;
  std::deque<Finding> past_findings;  // of all hosts, newest first
  std::vector<QueuedJob> queue;       // of all hosts, with each user written as "ann@node2"
  bool is_first_hand = false;         // as in Fleet
  std::size_t free_gpus = 0;
  std::string footnote;  // which GPUs are free, or why that is not known
};

// One line of the list of GPUs.
struct GpuRow {
  const DeviceSample* gpu;          // null in the one line of a host whose GPUs are unknown
  const Model* model;               // of the GPU's host
  const HostScene* host = nullptr;  // null on the screen of one machine
  std::size_t host_position = 0;    // in FleetScene::hosts

  // The cursor needs an index for a line without a GPU too, and there it is the first that the host will have.
  int index() const { return gpu != nullptr ? gpu->index() : 0; }

  // "GPU 3", or "node2:3" among many hosts.
  std::string label() const {
    if (gpu == nullptr) return host->name;
    return host != nullptr ? fmt::format("{}:{}", host->name, gpu->index()) : fmt::format("GPU {}", gpu->index());
  }
};

struct Scene {
  const Model& model;  // among many hosts, that of the host under the cursor
  std::string_view host;
  std::string_view user;              // the user who runs `top`
  std::span<const Finding> findings;  // those that hold now, most serious first

  // These are set only for the live screen.
  const VitalsByPid* vitals = nullptr;
  const DeviceSample* close_up = nullptr;  // every field of the GPU whose page is open
  const TreeTrack* tree = nullptr;         // of the job whose page is open
  std::string_view why_no_tree;
  Duration slowed_period{};         // the time between frames if a slow driver has lengthened it, and otherwise 0
  std::optional<Duration> overdue;  // the latest frame's age, if a newer one should have come
  bool may_signal = false;
  std::span<const Reservation> reservations;
  std::span<const QueuedJob> queue;

  std::optional<Playback> playback;
  const FleetScene* fleet = nullptr;

  // Every GPU on the screen, host by host.
  std::vector<GpuRow> gpu_rows() const {
    std::vector<GpuRow> rows;
    if (fleet == nullptr) {
      for (const DeviceSample& gpu : model.frame().gpus) rows.push_back({&gpu, &model});
      return rows;
    }
    for (std::size_t position = 0; position < fleet->hosts.size(); ++position) {
      const HostScene& one = fleet->hosts[position];
      if (one.model.frame().gpus.empty() && !one.error.empty()) rows.push_back({nullptr, &one.model, &one, position});
      for (const DeviceSample& gpu : one.model.frame().gpus) rows.push_back({&gpu, &one.model, &one, position});
    }
    return rows;
  }

  // These take null for the screen of one machine. Among many hosts, an index or a pid does not say whose it is.
  std::span<const Finding> findings_on(const HostScene* one) const {
    return one != nullptr ? one->model.findings().present() : findings;
  }
  std::span<const Reservation> reservations_on(const HostScene* one) const {
    return one != nullptr ? std::span<const Reservation>(one->ledger_view.reservations) : reservations;
  }

  const Vitals* vitals_of(int pid) const {
    if (vitals == nullptr) return nullptr;
    const auto found = vitals->find(pid);
    return found == vitals->end() ? nullptr : &found->second;
  }
};

}  // namespace gpuvane::tui
