"""A callback for the package `lightning`: `Trainer(callbacks=[GpuvaneCallback()])`."""

from lightning.pytorch import Callback

from ._lightning_hooks import LightningHooks

__all__ = ["GpuvaneCallback"]


class GpuvaneCallback(LightningHooks, Callback):
    """Monitors the GPUs, marks the phases, and logs figures and findings through the trainer's loggers."""
