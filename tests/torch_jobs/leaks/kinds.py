"""The kinds of script. A name such as `clones@7` gives the kind and the seed, which fix the whole script."""

from __future__ import annotations

from collections.abc import Callable
from random import Random

from torch_jobs.leaks.script import Script
from torch_jobs.script import MARK

Plant = Callable[[Script, Random], None]


def outputs(script: Script, _: Random) -> None:
    script.keeps_output = True
    script.start_up += ["predictions = []"]
    script.per_step += ["predictions.append(output.detach())"]


def clones(script: Script, random: Random) -> None:
    script.start_up += ["history = []"]
    script.per_step += [f"history.append(inputs[: {random.choice([8, 12, 16])}].clone()){MARK}"]


def graph(script: Script, _: Random) -> None:
    """A metric that is computed with gradients on and summed keeps every forward pass."""
    script.keeps_graph = script.has_own_module
    script.start_up += ["probe_inputs, total = torch.randn(4, 64), 0"]
    script.per_step += [f"total = total + model(probe_inputs).mean(){'' if script.has_own_module else MARK}"]


def concatenation(script: Script, _: Random) -> None:
    script.start_up += ["bank = torch.empty(0, 64)"]
    script.per_step += [f"bank = torch.cat([bank, inputs[:6]]){MARK}"]


def memo(script: Script, random: Random) -> None:
    script.helpers += [
        f"@functools.cache\ndef mask_for(key):\n    return torch.ones({random.randint(6, 16)}, 64){MARK}"
    ]
    script.per_step += ["mask_for(step)"]


def hook(script: Script, _: Random) -> None:
    script.helpers += [
        f"SEEN = []\ndef remember(module, arguments, result):\n    SEEN.append(result.detach() * 2){MARK}"
    ]
    script.start_up += ["model.register_forward_hook(remember)"]


def checkpoints(script: Script, random: Random) -> None:
    script.start_up += ["best = {}"]
    script.per_step += [
        f"if step % {random.randint(4, 7)} == 0:\n    best[step] = copy.deepcopy(model.state_dict()){MARK}"
    ]


def weights(script: Script, _: Random) -> None:
    script.start_up += ["norms = collections.defaultdict(list)"]
    script.per_step += [
        f"for name, weight in model.named_parameters():\n    norms[name].append(weight.detach()[:4].abs()){MARK}"
    ]


def plain(script: Script, _: Random) -> None:
    """Keeping each loss on the card is common, and costs next to nothing."""
    script.start_up += ["losses = []"]
    script.per_step += ["losses.append(loss.detach())"]


def warm_up(script: Script, random: Random) -> None:
    script.start_up += ["tables = []"]
    script.per_step += [f"if step < STEPS * {random.uniform(0.1, 0.4):.2f}:\n    tables.append(torch.ones(16, 64))"]


def optimizer_state(script: Script, random: Random) -> None:
    """Layers are unfrozen one after another, and each then gets its state."""
    script.optimizer = "Adam(model.parameters())"
    script.start_up += ["frozen = [weight.requires_grad_(False) for weight in list(model.parameters())[:-2]]"]
    script.per_step += [
        f"if frozen and step % (STEPS // {random.randint(6, 10)}) == 5:\n    frozen.pop().requires_grad_()"
    ]


def bounded_buffer(script: Script, random: Random) -> None:
    script.start_up += [f"recent = collections.deque(maxlen=int(STEPS * {random.uniform(0.1, 0.55):.2f}))"]
    script.per_step += ["recent.append(inputs.clone())"]


def varying_batches(script: Script, random: Random) -> None:
    script.batch = random.choice(["random.randint(4, 128)", "int(random.lognormvariate(3.3, 0.6)) + 2"])


def evaluation(script: Script, random: Random) -> None:
    period = random.choice([3, 4, 6])
    script.start_up += ["gathered = []"]
    script.per_step += [
        f"if step % (STEPS // {period}) > STEPS // {2 * period}:\n"
        "    with torch.no_grad():\n"
        "        gathered.append(model(torch.randn(64, 64)))\n"
        "else:\n"
        "    gathered.clear()"
    ]


def overwritten_buffer(script: Script, _: Random) -> None:
    """One line's tensors take the place of another's."""
    script.start_up += ["replay = [torch.zeros(8, 64) for _ in range(STEPS)]"]
    script.per_step += ["replay[step] = torch.randn(8, 64)"]


LEAKING: list[Plant] = [outputs, clones, graph, concatenation, memo, hook, checkpoints, weights]
HEALTHY: list[Plant] = [
    plain,
    warm_up,
    optimizer_state,
    bounded_buffer,
    varying_batches,
    evaluation,
    overwritten_buffer,
]


def make_script(plant: Plant, seed: int, seconds: float, *, leaks: bool) -> Script:
    random = Random(f"{plant.__name__}@{seed}")
    steps = round(24 / random.uniform(0.2, 0.35))
    script = Script(
        seed=seed,
        steps=steps,
        step_s=seconds / steps,
        scale=random.choice([4096, 8192, 16384]),
        batch=random.choice(["32", "64", "random.randint(24, 48)"]),
        outputs=random.choice([8, 16, 32]),
        optimizer=random.choice(["Adam(model.parameters())", "SGD(model.parameters(), 0.01, momentum=0.9)"]),
        busy_share=random.uniform(0.4, 1),
        cached_mib=random.choice([0, 30_000]),
        model_file=random.choice(["train.py", "model.py"]),
        has_own_module=random.random() < 0.5,
    )
    # A line that holds much and grows for a while must not be taken for the one that leaks.
    if leaks and random.random() < 0.5:
        random.choice([plain, warm_up, bounded_buffer])(script, random)
    plant(script, random)
    return script
