#pragma once

// Tells from a Python stack what a process is doing, by the frames of PyTorch and of Python's own library.

#include "model/stack.h"

namespace gpuvane {

// In a DataLoader's dataset or collate function, whether in a worker or, with num_workers=0, in the rank.
bool is_making_batch(const Stack& stack);

// A rank that takes the next batch or result from its workers.
bool is_waiting_for_workers(const Stack& stack);

// A worker that has no batch to make.
bool is_idle_worker(const Stack& stack);

// In a call to torch.distributed, such as all_reduce().
bool is_in_collective(const Stack& stack);

// In a call that does nothing but wait for the GPU. Many others wait too, such as item(), and leave no frame.
bool is_synchronizing(const Stack& stack);

// In backward(), which another thread carries out while the main thread sleeps.
bool is_in_backward(const Stack& stack);

// In any of those three calls, in each of which a rank may be waiting for the others.
bool waits_for_others(const Stack& stack);

// In a call that sends or receives over the network, which /proc does not count as I/O, or that waits for a pool of
// threads which may do so.
bool is_on_network(const Stack& stack);

// In a call that runs another program.
bool is_running_program(const Stack& stack);

// In the loop of a server or a notebook's kernel, which may wait for a request for as long as it likes.
bool is_serving(const Stack& stack);

}  // namespace gpuvane
