"""The job that the guest runs on a simulated card: train.py FAULT. Its workers are named as PyTorch names them."""

import multiprocessing
import os
import sys
import time

import fake_cuda as cuda

# The emulated CPU is slow and uneven, so all work is measured by the clock.
STEP_S, BATCH_S, TRAINING_S = 0.05, 0.4, 30


def fetch():
    time.sleep(BATCH_S)  # waits for a server


def decode():
    end = time.thread_time() + BATCH_S
    while time.thread_time() < end:
        sum(range(10_000))


def hoard():
    kept = []
    while True:
        kept.append(b"x" * (4 << 20))


def stand_still(name):
    with open(f"{name}.draft", "w") as file:
        file.write(str(os.getpid()))
    os.rename(f"{name}.draft", f"{name}.pid")
    time.sleep(3600)  # stands still


def in_child(work):
    if (pid := os.fork()) == 0:
        try:
            work()
        finally:
            os._exit(1)
    return pid


def serve(make_batch, to_main):
    with open("/proc/self/comm", "w") as name:
        name.write("pt_data_worker")
    while True:
        to_main.send(make_batch())


def start_worker(make_batch):
    batches, to_main = multiprocessing.Pipe(duplex=False)
    multiprocessing.get_context("fork").Process(target=serve, args=(make_batch, to_main), daemon=True).start()
    to_main.close()
    return batches


def receive(batches):
    try:
        batches.recv()
    except EOFError:
        sys.exit(1)


def train(seconds, *batch_makers):
    workers = [start_worker(make_batch) for make_batch in batch_makers]
    cuda.alloc(8192)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for batches in workers:
            receive(batches)
        cuda.launch(STEP_S)
        cuda.synchronize()


def stand_with_orphan():
    """The orphan has a session of its own, and its parent ends, as a daemon's does."""

    def leave_orphan():
        os.setsid()
        in_child(lambda: stand_still("orphan"))

    os.waitpid(in_child(leave_orphan), 0)
    cuda.alloc(8192)
    stand_still("main")


def hang():
    train(15)
    with cuda.collective():
        stand_still("main")


def hoard_after(seconds):
    time.sleep(seconds)
    hoard()


FAULTS = {
    "waiting_loader": lambda: train(TRAINING_S, fetch),
    "busy_loader": lambda: train(TRAINING_S, decode),
    "busy_loaders": lambda: train(TRAINING_S, decode, decode),
    "standing": stand_with_orphan,
    "hang": hang,
    "hoarding": lambda: (train(2), hoard()),
    "hoarding_loader": lambda: train(3600, lambda: hoard_after(2)),
}

FAULTS[sys.argv[1]]()
