#pragma once

// The driver process inherits a control socket, over which it gets a further socket for each card.
//
//   Socket    Client sends                 Server answers
//   control   start <root> <budget share>  found <number of cards> <driver version>, or failure <error>
//             a card's socket              nothing
//             nothing                      released, just before it ends on SIGTERM
//   a card's  open <index> <uuid>          nothing
//             attach                       device <...>, or outage <...>
//             details                      details <...>
//             read <query>                 sample <...>, or outage <...>
//
// While it works on an answer, the server also sends `progress` now and then, for as long as its calls keep returning.

#include "backends/backend.h"
#include "process/message.h"

namespace gpuvane::nvml {

inline constexpr int kControlDescriptor = 3;
inline constexpr double kMillionths = 1e6;  // the budget's share is sent in millionths

Message to_message(const Query& query);
Message to_message(const Device& device);  // only what DeviceReader::identify() fills in
Message to_message(const DeviceDetails& details);
Message to_message(const DeviceSample& sample);
Message to_message(const Outage& outage, const std::vector<int>& xids);

void from_message(const Message& message, Query& query);
void from_message(const Message& message, Device& device);
void from_message(const Message& message, DeviceDetails& details);
void from_message(const Message& message, DeviceSample& sample);
void from_message(const Message& message, Outage& outage, std::vector<int>& xids);

}  // namespace gpuvane::nvml
