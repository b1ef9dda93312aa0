"""The hooks of a callback for Lightning, which has two packages with a Callback class each."""

from __future__ import annotations

from typing import Any

from ._training import TrainingMonitor, is_a


class LightningHooks(TrainingMonitor):
    _logged_step = -1

    def setup(self, trainer: Any, pl_module: Any, stage: str) -> None:
        self._begin(trainer.local_rank, trainer.node_rank)
        self._mark("setup")

    def on_train_epoch_start(self, trainer: Any, pl_module: Any) -> None:
        self._mark("train")

    def on_train_batch_start(self, trainer: Any, pl_module: Any, batch: Any, batch_idx: int) -> None:
        self._mark("train")  # again, after a validation within the epoch

    def on_train_batch_end(self, trainer: Any, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        step, period = _logging_step(trainer), trainer.log_every_n_steps
        if trainer.local_rank == 0 and period and (step + 1) % period == 0 and step != self._logged_step:
            self._logged_step = step
            with self._guard("read the figures"):
                self._log(trainer, *self._progress())

    def on_validation_start(self, trainer: Any, pl_module: Any) -> None:
        self._mark("sanity_check" if trainer.sanity_checking else "validate")

    def on_test_start(self, trainer: Any, pl_module: Any) -> None:
        self._mark("test")

    def on_predict_start(self, trainer: Any, pl_module: Any) -> None:
        self._mark("predict")

    def _end_phase(self, trainer: Any, pl_module: Any) -> None:
        self._mark()

    on_train_end = on_validation_end = on_test_end = on_predict_end = _end_phase

    def teardown(self, trainer: Any, pl_module: Any, stage: str) -> None:
        self._finish(trainer)

    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        self._finish(trainer, exception)

    def _finish(self, trainer: Any, error: BaseException | None = None) -> None:
        if self._end(error) and trainer.local_rank == 0:
            with self._guard("summarize the run"):
                self._log(trainer, *self._result())

    def _log(self, trainer: Any, figures: dict[str, float], texts: dict[str, str]) -> None:
        step = _logging_step(trainer)
        for logger in trainer.loggers if trainer.is_global_zero else []:
            with self._guard(f"log to {type(logger).__name__}"):
                if figures:
                    logger.log_metrics(dict(figures), step=step)
                for key, text in texts.items():
                    _log_text(logger, key, text, step)


def _logging_step(trainer: Any) -> int:
    """The step at which Lightning logs the model's own figures. With several optimizers, `global_step` runs ahead."""
    return int(getattr(trainer.fit_loop.epoch_loop, "_batches_that_stepped", trainer.global_step))


def _log_text(logger: Any, key: str, text: str, step: int) -> None:
    """Lightning's loggers have no common call for text."""
    if is_a(logger, "TensorBoardLogger"):
        logger.experiment.add_text(key, text, step)
    elif is_a(logger, "WandbLogger"):
        logger.log_metrics({key: text}, step=step)
    elif is_a(logger, "MLFlowLogger"):
        logger.experiment.log_text(logger.run_id, text, f"{key}_{step}.txt")
