"""Trains a tiny GPT-2, made from a configuration, with Hugging Face's Trainer."""

import json

import cuda_on_cpu
import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainerCallback, TrainingArguments

from gpuvane.transformers import GpuvaneCallback


class Logger(TrainerCallback):
    """It comes before gpuvane's callback, as those of `report_to` do, and like them closes when the training ends."""

    def on_train_begin(self, args, state, control, **kwargs):
        self.rows = []

    def on_log(self, args, state, control, logs, **kwargs):
        self.rows.append({"step": state.global_step, **logs})

    def on_train_end(self, args, state, control, **kwargs):
        with open("log.json", "w") as file:
            json.dump(self.rows, file)


class Pause(TrainerCallback):
    """Lets the test do something to the GPU during the first step."""

    def on_step_begin(self, args, state, control, **kwargs):
        if state.global_step == 0:
            self.held = cuda_on_cpu.start(follows_tensors=False).allocate(64 << 20)
            print("training", flush=True)
            input()


config = GPT2Config(vocab_size=16, n_positions=8, n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
data = [{"input_ids": torch.arange(8), "labels": torch.arange(8)}] * 6
arguments = TrainingArguments(
    "out",
    use_cpu=True,
    max_steps=6,
    per_device_train_batch_size=1,
    logging_steps=2,
    eval_strategy="steps",
    eval_steps=2,
    save_steps=3,
    report_to=[],
    disable_tqdm=True,
)
callbacks = [Logger(), GpuvaneCallback(interval=0.01, output="run.gpv", probe=True), Pause()]
trainer = Trainer(GPT2LMHeadModel(config), arguments, train_dataset=data, eval_dataset=data, callbacks=callbacks)
trainer.train()
trainer.evaluate()
trainer.save_state()
