#pragma once

// Round-robin across separate launches: the card that this user was given last is kept in the state directory.

#include <vector>

#include "launch/ledger/ledger.h"

namespace gpuvane {

// Rotates the candidates so that the slot after the one last given comes first.
void rotate_past_last(std::vector<SlotKey>& candidates);

// If there is no state directory to write to, every launch starts from the first candidate.
void remember_last(SlotKey slot);

}  // namespace gpuvane
