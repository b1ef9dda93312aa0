"""The job that job.py watches: job_processes.py BOARD fed|waiting RANKS WORKERS_PER_RANK. It ends with its stdin.

BOARD is a file of 64-bit numbers. Each process counts its steps in one of them. While the first is 0 they pause between
steps, and otherwise they take all the CPU that they can get.
"""

import mmap
import os
import select
import sys
from collections.abc import Callable

import fake_cuda

SHARED_MIB = 64
STACK_DEPTH = 25  # about that of a PyTorch model's forward pass
PAUSE_S = 0.05


def work(board: memoryview, place: int, depth: int) -> None:
    if depth > 0:
        return work(board, place, depth - 1)
    while not select.select([sys.stdin], [], [], 0 if board[0] else PAUSE_S)[0]:
        sum(range(20_000 if board[0] else 100))
        # Without page faults, gpuvane would have no reason to read the proportional memory again.
        with mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE) as batch:
            batch[0] = 1
        board[place] += 1


def in_child(function: Callable[[int], None], number: int) -> None:
    if os.fork() == 0:
        try:
            function(number)
        finally:
            os._exit(0)


def main(path: str, state: str, ranks: int, workers: int) -> None:
    with open(path, "r+b") as file:
        board = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
    dataset = b"x" * (SHARED_MIB << 20)

    def be_worker(place: int) -> None:
        with open("/proc/self/comm", "w") as name:
            name.write("pt_data_worker")
        work(board, place, STACK_DEPTH)

    def be_rank(rank: int) -> None:
        place = 1 + rank * (1 + workers)
        for worker in range(workers):
            in_child(be_worker, place + 1 + worker)
        fake_cuda.set_device(rank if state == "fed" else 0)
        fake_cuda.alloc(16)
        if state == "fed":
            fake_cuda.launch(600)
        work(board, place, STACK_DEPTH)

    for rank in range(1, ranks):
        in_child(be_rank, rank)
    be_rank(0)
    del dataset


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))
