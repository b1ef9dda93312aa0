#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "backends/nvml/list_schedule.h"
#include "backends/nvml/process_lists.h"

namespace gpuvane::nvml {

// Reads the processes of one GPU and their utilization. Between lists it repeats the last one, which is marked as
// `estimated` once there is a sign that it has changed.
class ProcessReader {
 public:
  explicit ProcessReader(const std::shared_ptr<DriverBudget>& budget) : budget_(budget), schedule_(budget) {}

  // Sets `processes` and `process_status`. The sample must already have the card's memory and its MIG instances, whose
  // handles are `instances`.
  void read(ReadSession& session, Listing listing, std::span<const Handle> instances, DeviceSample& sample);

  // For a card whose memory in use includes the host's use, or cached pages.
  void expect_unlisted_memory() { lists_all_memory_ = false; }

 private:
  void drop_ended_processes();
  void list(ReadSession& session, Listing listing, std::span<const Handle> instances, const DeviceSample& sample);
  bool needs_other_lists(Listing listing, double unlisted_mib, SteadyTime now) const;
  void list_other_clients(ReadSession& session);
  Status timed_list(ReadSession& session, Handle device, ClientKind kind, std::vector<Process>& processes);
  void read_utilization(ReadSession& session);
  Value utilization_of(int pid) const;

  std::shared_ptr<DriverBudget> budget_;
  ListSchedule schedule_;

  std::vector<Process> listed_;
  Status status_ = Status::no_data;
  std::set<int> running_;  // the listed pids that named a process here when they were listed

  // The graphics and MPS lists.
  std::optional<SteadyTime> others_listed_;
  bool lists_all_memory_ = true;
  bool has_other_clients_ = false;
  double unlisted_mib_ = 0;  // the memory that the compute list did not explain when they were last made
  std::set<int> mps_clients_;

  std::map<int, Value> active_;  // the utilization of each process that the driver saw working
  Value inactive_;               // that of any other process
  SteadyTime utilization_due_;
};

}  // namespace gpuvane::nvml
