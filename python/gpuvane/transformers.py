"""A callback for Hugging Face's Trainer: `Trainer(..., callbacks=[GpuvaneCallback()])`."""

from __future__ import annotations

import inspect
import os
from typing import Any

from transformers.trainer_callback import CallbackHandler, TrainerCallback

from ._training import TrainingMonitor, is_a

__all__ = ["GpuvaneCallback"]

# These would print several figures for each GPU with every loss.
_PRINTERS = ("ProgressCallback", "PrinterCallback", "NotebookProgressCallback")


class GpuvaneCallback(TrainingMonitor, TrainerCallback):
    """Monitors the GPUs during `train()`, marks the phases, and logs figures and findings where `report_to` says."""

    _is_training = False

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._is_training = True
        self._begin(args.local_process_index, _node(args))

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._mark("train")

    on_step_begin = on_epoch_begin

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        """No event comes before an evaluation or a save, but `control` says what is next."""
        if control.should_evaluate or control.should_save:
            self._mark("eval" if control.should_evaluate else "save")

    on_epoch_end = on_step_end

    def on_prediction_step(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if self._is_training:
            self._mark("eval")  # one that `control` did not announce

    def on_evaluate(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if self._is_training and control.should_save:
            self._mark("save")

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, Any] | None = None, **kwargs: Any) -> None:
        # The training's last log comes before on_train_end, at which the loggers close.
        is_last = "train_runtime" in (logs or {})
        if not (self._end() if is_last else "loss" in (logs or {})) or not state.is_local_process_zero:
            return
        with self._guard("read the figures"):
            figures, texts = self._result() if is_last else self._progress()
            if not figures or not state.is_world_process_zero:
                return
            if state.log_history:
                state.log_history[-1].update(figures)
            for logger in _callbacks_of_caller():
                if not isinstance(logger, GpuvaneCallback) and not any(is_a(logger, name) for name in _PRINTERS):
                    with self._guard(f"log to {type(logger).__name__}"):
                        takes_text = is_a(logger, "TensorBoardCallback") or is_a(logger, "WandbCallback")
                        logger.on_log(args, state, control, logs=figures | (texts if takes_text else {}), **kwargs)
                        if is_a(logger, "MLflowCallback"):
                            for key, text in texts.items():
                                logger._ml_flow.log_text(text, f"{key}_{state.global_step}.txt")

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self._is_training = False
        self._end()


def _node(args: Any) -> int:
    """Without Slurm's number for it, a node goes by the rank of its first process."""
    slurms = os.environ.get("SLURM_NODEID", "")
    return int(slurms) if slurms.isdecimal() else int(args.process_index - args.local_process_index)


def _callbacks_of_caller() -> list[Any]:
    """The Trainer shows a callback neither itself nor its loggers, which have had their turn before any of the user's
    callbacks can add to a log. So they are found through the handler that is calling."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_name == "call_event" and isinstance(handler := frame.f_locals.get("self"), CallbackHandler):
            return list(handler.callbacks)
    raise RuntimeError("this version of transformers hides its loggers")
