#pragma once

// The live screen of `gpuvane top`. Its parts are values and functions of values, so that tests need no terminal:
//
//   sources/   yield a Scene, from this machine's GPUs, from a stored run or from other hosts
//   model/     keeps what is remembered of the frames so far: histories, processes and findings
//   controls   changes the View, which holds the user's choices, as keys are pressed
//   draw/      draws a Scene and a View on a Canvas of cells
//   terminal/  reads keys, and sends the cells that have changed
//
// run_session() is the loop that joins them. It never waits for a GPU, as sampling is done on other threads.

#include "tui/sources/source.h"
#include "tui/terminal/painter.h"
#include "tui/terminal/terminal.h"

namespace gpuvane::tui {

// Shows the source and answers keys, until the user quits or the terminal is closed.
void run_session(Terminal& terminal, Abilities abilities, Source& source, View view);

}  // namespace gpuvane::tui
