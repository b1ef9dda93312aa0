"""The job of `make run`: a training loop whose GPU waits for a slow data loader. It knows nothing of gpuvane."""

import multiprocessing
import sys
import time
from collections.abc import Callable

# A GPU is called starved only after 10 s of work.
TRAINING_S = 13
STEP_S = 0.01


def load_batch() -> None:
    time.sleep(0.07)  # The planted fault. It stands for a download of each batch.


def simulated_model() -> Callable[[], None]:
    import fake_cuda

    def step() -> None:
        fake_cuda.launch(STEP_S)
        fake_cuda.synchronize()

    fake_cuda.alloc(4096)
    return step


def pytorch_model() -> Callable[[], None]:
    import torch

    weights = torch.randn(2048, 2048, device="cuda")

    def step() -> None:
        # It goes by the clock, so that fast and slow cards are equally busy.
        end = time.monotonic() + STEP_S
        while time.monotonic() < end:
            torch.mm(weights, weights)
            torch.cuda.synchronize()

    return step


def main() -> None:
    # The worker is forked first, because CUDA does not survive a fork.
    with multiprocessing.get_context("fork").Pool(1) as loader:
        step = simulated_model() if "--simulated" in sys.argv else pytorch_model()
        end = time.monotonic() + TRAINING_S
        while time.monotonic() < end:
            loader.apply(load_batch)
            step()


if __name__ == "__main__":
    main()
