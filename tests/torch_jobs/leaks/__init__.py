"""Scores `--probe` on real PyTorch for the CPU, whose tensors a stand-in allocator puts on simulated cards."""
