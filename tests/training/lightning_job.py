"""Trains a tiny model with the package named by the first argument. The second says what else happens."""

import importlib
import json
import os
import sys
import time

import cuda_on_cpu
import torch

package, case = sys.argv[1:]
lightning = importlib.import_module("lightning.pytorch" if package == "lightning" else package)
GpuvaneCallback = importlib.import_module(f"gpuvane.{package}").GpuvaneCallback


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)

    def training_step(self, batch, index):
        time.sleep(0.02)
        loss = self.layer(batch).square().mean()
        self.log("loss", loss)
        return loss

    def validation_step(self, batch, index):
        pass

    test_step = validation_step

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


class Failing(Model):
    def training_step(self, batch, index):
        if index == 2:
            raise KeyError("the user's own")
        return super().training_step(batch, index)


class BrokenLogger(lightning.loggers.logger.DummyLogger):
    def log_metrics(self, metrics, step=None):
        if "loss" not in metrics and "epoch" not in metrics:
            raise OSError("no room")


def loader(batches):
    return torch.utils.data.DataLoader(torch.ones(batches * int(os.environ.get("WORLD_SIZE", 1)), 4))


def trainer(name, callback, *loggers):
    return lightning.Trainer(
        accelerator="cpu",
        devices=int(os.environ.get("WORLD_SIZE", 1)),
        max_epochs=2,
        log_every_n_steps=2,
        logger=[*loggers, lightning.loggers.CSVLogger(".", name=name, version="")],
        callbacks=[callback],
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )


class Probed(Model):
    def on_train_start(self):
        self.held = cuda_on_cpu.start(follows_tensors=False).allocate(64 << 20)


callback = GpuvaneCallback(interval=0.01, output="run.gpv", probe=True)
first = trainer("log", callback, BrokenLogger())
first.fit(Probed(), loader(4), loader(2))
with open(f"phases-{first.global_rank}.json", "w") as file:
    json.dump({name: phase.times for name, phase in callback.summary.phases.items()}, file)

if case == "alone":
    first.test(Model(), loader(2))
    try:
        trainer("failed", GpuvaneCallback(output="failed.gpv", probe=True)).fit(Failing(), loader(4))
    except KeyError:
        print("the exception came through")
    trainer("taken", GpuvaneCallback(output="run.gpv")).fit(Model(), loader(2))
    trainer("no_gpu", GpuvaneCallback(gpus=7)).fit(Model(), loader(2))
