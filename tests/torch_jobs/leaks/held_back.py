"""Kinds of script on which no rule has been tuned. Move one to kinds.py once a rule is changed for it."""

from __future__ import annotations

from random import Random

from torch_jobs.leaks.kinds import Plant
from torch_jobs.leaks.script import Script
from torch_jobs.script import MARK


def recurrent_state(script: Script, _: Random) -> None:
    script.start_up += ["cell, state = nn.Linear(64, 64), torch.zeros(8, 64)"]
    script.per_step += [f"state = torch.tanh(cell(state) + inputs[:8]){MARK}"]


def hard_examples(script: Script, random: Random) -> None:
    script.start_up += ["hard = []"]
    script.per_step += [f"if random.random() < {random.uniform(0.3, 0.7):.2f}:\n    hard.append(inputs.flip(0)){MARK}"]


def kept_exceptions(script: Script, _: Random) -> None:
    """A traceback keeps the variables of its frames, the argument among them."""
    script.keeps_inputs = True
    script.helpers += [f"def check(batch):\n    scaled = batch[:8] / 3{MARK}\n    raise ValueError(len(scaled))"]
    script.start_up += ["errors = []"]
    script.per_step += ["try:\n    check(inputs)\nexcept ValueError as error:\n    errors.append(error)"]


def closures(script: Script, _: Random) -> None:
    script.start_up += ["callbacks = []"]
    script.per_step += [f"summary = inputs[:12].sigmoid(){MARK}", "callbacks.append(lambda kept=summary: kept.mean())"]


def views(script: Script, _: Random) -> None:
    """One number keeps the whole tensor that it is a view of."""
    script.start_up += ["firsts = []"]
    script.per_step += [f"scores = inputs.softmax(1){MARK}", "firsts.append(scores[0, 0])"]


def metric_never_reset(script: Script, random: Random) -> None:
    script.start_up += ["targets = []"]
    script.per_step += [f"if step % {random.randint(8, 12)} < 3:\n    targets.append(torch.zeros(24, 64)){MARK}"]


def least_recently_used(script: Script, random: Random) -> None:
    script.helpers += [
        f"@functools.lru_cache({random.randint(10, 25)})\ndef table(key):\n    return torch.ones(24, 64)"
    ]
    script.per_step += ["table(random.randrange(60))"]


def accumulation(script: Script, random: Random) -> None:
    script.accumulation = random.randint(4, 16)


def generation(script: Script, random: Random) -> None:
    script.start_up += ["keys = torch.empty(0, 64)"]
    script.per_step += [f"keys = torch.cat([keys[: len(keys) * (step % {random.randint(12, 25)} > 0)], inputs[:8]])"]


def few_shapes(script: Script, random: Random) -> None:
    script.start_up += ["masks = {}"]
    script.per_step += [f"masks.setdefault(random.randrange({random.randint(8, 20)}), torch.ones(24, 64))"]


def late_average(script: Script, random: Random) -> None:
    script.per_step += [f"if step == int(STEPS * {random.uniform(0.5, 0.85):.2f}):\n    average = copy.deepcopy(model)"]


def final_evaluation(script: Script, _: Random) -> None:
    script.at_end += [
        "with torch.no_grad():\n"
        "    results = []\n"
        "    for _ in range(STEPS // 7):\n"
        "        fake_cuda.launch(0.8 * STEP_S)\n"
        "        results.append(model(torch.randn(128, 64)))\n"
        "        time.sleep(STEP_S)"
    ]


LEAKING: list[Plant] = [recurrent_state, hard_examples, kept_exceptions, closures, views, metric_never_reset]
HEALTHY: list[Plant] = [least_recently_used, accumulation, generation, few_shapes, late_average, final_evaluation]
