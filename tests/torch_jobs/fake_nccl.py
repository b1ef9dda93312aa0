"""Collectives over gloo during which the simulated card waits as it would under NCCL. The jobs import it."""

import ctypes

import fake_cuda
import torch.distributed as dist

_libc = ctypes.CDLL(None)


def _spin(work: dist.Work) -> None:
    """Spins in one C call without the GIL, as CUDA does by default."""
    lock = ctypes.byref(ctypes.c_int())
    _libc.pthread_spin_init(lock, 0)
    _libc.pthread_spin_lock(lock)
    work.get_future().add_done_callback(lambda _: _libc.pthread_spin_unlock(lock))
    _libc.pthread_spin_lock(lock)


def _poll(work: dist.Work) -> None:
    while not work.is_completed():
        fake_cuda.spin(0.001)


_wait = _spin


def init(waiting: str) -> None:
    """Selects the rank's card. `waiting` is "spin" or "poll"."""
    global _wait
    _wait = {"spin": _spin, "poll": _poll}[waiting]
    dist.init_process_group("gloo")
    fake_cuda.set_device(dist.get_rank())


def _finish(work: dist.Work) -> None:
    with fake_cuda.collective():
        _wait(work)
    work.wait()


def all_reduce(tensor: object) -> None:
    _finish(dist.all_reduce(tensor, async_op=True))


def barrier(group: object = None) -> None:
    _finish(dist.barrier(group, async_op=True))
