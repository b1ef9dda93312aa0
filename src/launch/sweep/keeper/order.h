#pragma once

// The messages in which a launcher tells a keeper what to run.

#include <optional>
#include <string>
#include <vector>

#include "launch/sweep/keeper/attempt.h"
#include "process/message.h"

namespace gpuvane {

struct KeeperOrder {
  JobOrder order;
  std::vector<std::string> shown_command;  // for `gpuvane status`
  EntryId reservation = 0;
};

void send_order(const MessageChannel& keeper, const KeeperOrder& sent);

// Gives nothing if the launcher was killed before it had sent the whole order.
std::optional<KeeperOrder> receive_order(MessageChannel launcher);

}  // namespace gpuvane
