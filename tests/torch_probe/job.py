"""A real training job whose output depends on all of its work: job.py START_METHOD ENDING"""

import os
import sys

import cuda_on_cpu
import torch
import torch.distributed as dist


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 32

    def __getitem__(self, index):
        if index == 30 and sys.argv[2] == "bad_sample":
            raise KeyError("no sample 30")
        return torch.randn(16)


def main():
    torch.manual_seed(1)
    is_rank = "RANK" in os.environ
    if is_rank:
        dist.init_process_group("gloo")
    loader = torch.utils.data.DataLoader(Samples(), batch_size=4, num_workers=1, multiprocessing_context=sys.argv[1])
    batches = iter(loader)
    cuda_on_cpu.start(scale=1024)
    weight = torch.randn(16, 256, requires_grad=True)
    kept = []
    for batch in batches:
        loss = (batch @ weight).square().mean()
        loss.backward()
        if is_rank:
            dist.all_reduce(weight.grad)
        kept.append(torch.zeros(1024))
        if os.environ.get("RANK", "0") == "0":
            print(f"{loss.item():.6f} {weight.grad.sum().item():.6f} {torch.cuda.memory_allocated()}", flush=True)
    assert "torch._inductor" not in sys.modules
    if is_rank:
        dist.destroy_process_group()
    if sys.argv[2] == "out_of_memory":
        torch.zeros(1 << 20)


if __name__ == "__main__":
    main()
