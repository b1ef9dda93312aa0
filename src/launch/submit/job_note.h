#pragma once

// The file `note` in a submitted job's folder says what the job waits for, or why it never started. Its waiter writes
// it, and the queue and `gpuvane jobs` read it, so neither has to ask the driver.
// It is one record, with the waiter's pid (0 if the job is over), the text, the idle slots, and each slot's free MiB.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launch/placement/decision.h"

namespace gpuvane {

// What is left on the slots that a job could be given. It may overstate, but never understates.
struct Room {
  int idle_slots = 0;
  std::vector<double> free_mib;  // of each slot that can be shared

  static Room left_by(const Decision& decision);
  bool may_hold(const Need& need) const;

  friend bool operator==(const Room&, const Room&) = default;
};

struct JobNote {
  int waiter = 0;            // its pid
  std::string text;          // printable
  std::optional<Room> room;  // known once the waiter has its entry in the ledger's queue

  friend bool operator==(const JobNote&, const JobNote&) = default;
};

std::string encode_note(const JobNote& note);
JobNote decode_note(std::string_view text);

// A note only informs, so one that cannot be read is empty, and a failure to write one is ignored.
JobNote read_note(const std::string& directory);
void write_note(const std::string& directory, const JobNote& note);

}  // namespace gpuvane
