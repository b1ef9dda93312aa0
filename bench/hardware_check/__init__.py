"""Checks gpuvane against a real NVIDIA GPU. See docs/gpus.md."""
