#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>

#include "analysis/findings/finding.h"

namespace gpuvane {

// Chooses when a critical finding is worth telling the user: once when it starts, and ever more rarely while it lasts.
class Alerts {
 public:
  enum class Due { no, first, reminder };

  // Call it for each finding that holds, after each frame. `now` is the time since the first frame.
  Due take(const Finding& finding, Duration now);

  // Whether the user has been told of this finding, or of an earlier one that it continues.
  bool was_told(const Finding& finding) const { return told_.contains(topic_of(finding)); }

 private:
  using Topic = std::tuple<FindingKind, std::optional<int>, std::optional<int>, int>;

  struct Told {
    Duration last_seen{};
    Duration next_reminder{};
    Duration reminder_step{};
    int episodes = 0;
  };

  static Topic topic_of(const Finding& finding);

  std::map<Topic, Told> told_;
};

// The verdict and its cause, on one line.
std::string describe_alert(const Finding& finding);

}  // namespace gpuvane
