#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <utility>

#include "model/job.h"

namespace gpuvane {

using KnownNumbers = std::initializer_list<std::pair<Field, double>>;

inline Metrics known_metrics(KnownNumbers numbers) {
  Metrics metrics;
  for (const auto& [field, number] : numbers) metrics.set(field, Value::known(number));
  return metrics;
}

// It is named as in a PyTorch job, and waits in poll().
inline JobProcess made_up_process(int pid, int parent, ProcessRole role, std::optional<int> rank,
                                  KnownNumbers numbers) {
  const std::string name = role == ProcessRole::loader_worker ? "pt_data_worker" : "python";
  return {.pid = pid,
          .parent = parent,
          .identity = std::make_shared<ProcessIdentity>(
              ProcessIdentity{.user = "ml", .name = name, .command = "python train.py", .of_command = true}),
          .role = role,
          .rank = rank,
          .activity = Activity::poll,
          .metrics = known_metrics(numbers)};
}

}  // namespace gpuvane
