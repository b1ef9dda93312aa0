"""Small PyTorch jobs for a real GPU, each healthy or with one planted fault: torch_jobs.py JOB SECONDS"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import torch

IMAGE_SHAPE = (3, 128, 128)
BATCH = 256
CLASSES = 10


def mark(phase: str) -> None:
    subprocess.run(["gpuvane", "mark", phase], check=True)


def steps_for(seconds: float) -> Iterator[None]:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield


class Trainer:
    def __init__(self) -> None:
        layers = [torch.nn.Conv2d(IMAGE_SHAPE[0], 128, 3, stride=2)]
        for _ in range(6):
            layers += [torch.nn.Conv2d(128, 128, 3, padding=1), torch.nn.BatchNorm2d(128), torch.nn.ReLU()]
        layers += [torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), torch.nn.Linear(128, CLASSES)]
        self.model = torch.nn.Sequential(*layers).cuda()
        self.images = torch.randn(BATCH, *IMAGE_SHAPE, device="cuda")
        self.labels = torch.randint(CLASSES, (BATCH,), device="cuda")
        self._optimizer = torch.optim.AdamW(self.model.parameters())

    def step(self) -> float:
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(self.model(self.images), self.labels)
        self._optimizer.zero_grad()
        loss.backward()
        self._optimizer.step()
        return float(loss.item())

    def train(self, seconds: float) -> None:
        for _ in steps_for(seconds):
            self.step()


class SlowImages:
    """Spends a millisecond of CPU on each image, as decoding and augmenting do."""

    def __len__(self) -> int:
        return 1_000_000

    def __getitem__(self, index: int) -> torch.Tensor:
        for _ in steps_for(0.001):
            pass
        return torch.randn(IMAGE_SHAPE)


def healthy(trainer: Trainer, seconds: float) -> None:
    mark("train")
    trainer.train(0.75 * seconds)
    mark("eval")
    with torch.no_grad():
        for _ in steps_for(0.25 * seconds):
            trainer.model(trainer.images).sum().item()


def leak(trainer: Trainer, seconds: float) -> None:
    """Keeps 200 MiB a second, in blocks of 20 MiB."""
    kept: list[torch.Tensor] = []
    start = time.monotonic()
    for _ in steps_for(seconds):
        trainer.step()
        while len(kept) < 10 * (time.monotonic() - start):
            kept.append(torch.empty(20 << 20, device="cuda", dtype=torch.uint8))


def out_of_memory(trainer: Trainer, seconds: float) -> None:
    """Fills the card in about that time, and dies of it."""
    block = torch.cuda.mem_get_info()[0] // 100
    kept = []
    while True:
        trainer.train(seconds / 100)
        kept.append(torch.empty(block, device="cuda", dtype=torch.uint8))


def starved(trainer: Trainer, seconds: float) -> None:
    loader = torch.utils.data.DataLoader(SlowImages(), batch_size=BATCH, num_workers=1, pin_memory=True)
    for images, _ in zip(loader, steps_for(seconds), strict=False):
        trainer.images.copy_(images)
        trainer.step()


def hung(trainer: Trainer, seconds: float) -> None:
    """Trains, then waits in a kernel that only spins, as a collective does for a rank that never comes."""
    trainer.train(seconds / 2)
    torch.cuda._sleep(int(seconds / 2 * torch.cuda.clock_rate() * 1e6))
    torch.cuda.synchronize()


def bad_label(trainer: Trainer, seconds: float) -> None:
    """Dies of an assertion inside a kernel."""
    trainer.train(seconds)
    trainer.labels[0] = CLASSES
    trainer.step()


def timed(trainer: Trainer, seconds: float) -> None:
    """Prints the milliseconds that a step takes."""
    trainer.train(1)
    start = time.perf_counter()
    steps = len([trainer.step() for _ in steps_for(seconds)])
    print(1000 * (time.perf_counter() - start) / steps)


JOBS: dict[str, Callable[[Trainer, float], None]] = {
    job.__name__: job for job in (healthy, leak, out_of_memory, starved, hung, bad_label, timed)
}

if __name__ == "__main__":
    JOBS[sys.argv[1]](Trainer(), float(sys.argv[2]))
