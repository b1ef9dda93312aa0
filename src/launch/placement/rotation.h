#pragma once

// Round-robin across separate launches: the card that this user was given last is kept in the state directory.

#include <vector>

#include "launch/ledger/ledger.h"

namespace gpuvane {

// Moves the places up to and with the last one given to the back.
void rotate_past_last(std::vector<SlotKey>& candidates);

// Without a state directory to write to, every launch starts at the front.
void remember_last(SlotKey place);

}  // namespace gpuvane
