"""Ranks that share a recording, with collectives inside and outside the block."""

import os

import torch.distributed as distributed

import gpuvane

distributed.init_process_group("gloo")
rank = distributed.get_rank()
with gpuvane.monitor(interval=0.02, output="run.gpv") as run:
    for _ in range(3):
        with run.phase("train"):
            distributed.barrier()
        if rank == 0:
            with run.phase("save"):
                pass
    # The others wait in here for a rank that has left.
    if rank != 0:
        distributed.barrier()
if rank == 0:
    distributed.barrier()
os.write(1, f"rank {rank}: {run.output} {run.summary.phases['train'].times}\n".encode())
distributed.destroy_process_group()
