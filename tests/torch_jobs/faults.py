"""The kinds of job. Each function plants one thing in a script that was drawn at random, and says what is then true.

Where two causes are both true, both are accepted:
- Workers that compute are `loader_cpu`. If they also lack cores, since other processes take them or since the job has
  more busy processes than cores, `too_few_cores` is accepted too.
- A dataset that computes in the main process is `python`, and `loader_cpu` is accepted too.
`too_few_cores` and `cpu_quota` are planted so that the loader would keep up without the limit, and have one answer.
"""

from __future__ import annotations

from collections.abc import Callable
from random import Random

from torch_jobs.job import Job, Truth
from torch_jobs.script import MARK, Script, indent, when

STARVED = (0.01, 0.55)
FED = (0.75, 1.1)
CARD_MIB = 81_080  # what is free on the simulated H100
HANG_AFTER_S = 4

# Each takes about a millisecond: in bytecode, in Python's library, and in C with and without the GIL.
COMPUTATIONS = [
    "total = sum(value * value % 7 for value in range(20_000))",
    "text = json.dumps([{'id': value} for value in range(400)], indent=1)",
    "order = np.sort(np.random.rand(60_000))",
    "order = torch.rand(12_000).sort()",
    "packed = zlib.compress(os.urandom(40_000))",
    "tokens = sorted(map(str, range(8_000)))",
]


def draw_script(random: Random, ranks: int = 1, workers: tuple[int, ...] = (0, 1, 2, 3)) -> Script:
    script = Script(
        step_s=random.choice([0.08, 0.12] if ranks > 1 else [0.04, 0.06, 0.1]),
        kernels=random.choice([1, 8, 40]),
        sync_every=random.choice([1, 1, 5]),
        memory_mib=random.randrange(2_000, 60_000),
        ranks=ranks,
        waiting=random.choice(["spin", "spin", "poll"]),
        workers=random.choice(workers),
        is_persistent=random.random() < 0.5,
        is_iterable=random.random() < 0.35,
        batch_size=random.choice([1, 4, 8]),
        data_module=random.choice(["", "data", "pipeline"]),
        prepare=random.choice(["prepare", "decode", "augment"]),
        step=random.choice(["train_step", "update"]),
    )
    # A spawned worker imports PyTorch. Doing that in each epoch would be a second fault.
    if ranks * script.workers <= 2 and random.random() < 0.35:
        script.start_method = "spawn"
    if (script.is_persistent or script.start_method == "fork") and random.random() < 0.6:
        script.epoch_steps = round(random.uniform(4, 7) / script.step_s)
    return script


def repeat(line: str, seconds: float) -> str:
    """Going by a clock makes the job the same on a fast machine and on a slow one."""
    return f"until = time.monotonic() + {seconds:.4f}\nwhile time.monotonic() < until:\n{indent(line)}"


def compute(random: Random, seconds: float, mark: str = MARK) -> str:
    """The loop is one line, since a thread often loses its core in the very call that reads its CPU time."""
    line = random.choice(COMPUTATIONS)
    return f"until = time.thread_time() + {seconds:.4f}\nwhile time.thread_time() < until: {line}{mark}"


def wait(random: Random, seconds: float, mark: str = MARK) -> str:
    if random.random() < 0.5:
        return f"time.sleep({seconds:.4f}){mark}"
    request = f"server.sendall(b'{seconds:.4f}\\n')\nreply = server.{random.choice(['recv(1)', 'makefile().read(1)'])}"
    connect = "with socket.create_connection(('127.0.0.1', int(os.environ['STORE_PORT']))) as server:"
    return f"{connect}\n{indent(request)}{mark}"


def read_disk(random: Random, seconds: float) -> str:
    size = random.choice([1 << 17, 1 << 20])
    offset = f"random.randrange(os.fstat(shard).st_size // {size}) * {size}"
    if random.random() < 0.5:
        opening = f"shard, block = os.open(os.environ['SHARD'], os.O_RDONLY | os.O_DIRECT), mmap.mmap(-1, {size})"
        read = f"offset = {offset}\nos.preadv(shard, [block], offset){MARK}"
    else:
        opening = (
            "shard = os.open(os.environ['SHARD'], os.O_RDONLY)\nos.posix_fadvise(shard, 0, 0, os.POSIX_FADV_RANDOM)"
        )
        read = (
            f"offset = {offset}\nblock = os.pread(shard, 16384, offset){MARK}\n"
            "os.posix_fadvise(shard, offset, 16384, os.POSIX_FADV_DONTNEED)"
        )
    return f"{opening}\n{repeat(read, seconds)}\nos.close(shard)"


def starve(
    random: Random, script: Script, delay: Callable[[Random, float], str], *, dips: bool, in_step: bool = False
) -> None:
    """Delays each step or item a little, or one now and then a lot. With several ranks, one of them is the slow one."""
    counter, per_step = ("step", 1) if in_step else ("index", script.batch_size)
    if dips:
        steps = round(random.uniform(1.2, 1.7) / script.step_s)
        script.epoch_steps = max(script.epoch_steps // steps, 2) * steps
        period = steps * per_step
        code = when(f"{counter} % {period} == {period // 2}", delay(random, random.uniform(2.2, 2.8)))
        # Contention would stretch a dip of fixed CPU time into one long pause, which healthy jobs have too.
        code = code.replace("thread_time", "monotonic")
    else:
        sharers = 1 if in_step else max(script.workers, 1)
        code = delay(random, script.step_s / random.uniform(0.15, 0.42) * sharers / per_step)
    if script.ranks > 1:
        code = when(f"RANK == {random.randrange(script.ranks)}", code)
    setattr(script, "per_step" if in_step else "per_item", code)


def loader_cpu(random: Random, contended: bool, dips: bool) -> Job:
    script = draw_script(random, workers=(1, 1, 2))
    starve(random, script, compute, dips=dips)
    lacks_cores = contended or (script.workers > 1 and not dips)
    return Job(script, Truth("starved", ["loader_cpu"] + ["too_few_cores"] * lacks_cores, busy=STARVED))


def loader_wait(random: Random, contended: bool, dips: bool) -> Job:
    script = draw_script(random, workers=(0, 1, 2, 3, 4))
    starve(random, script, wait, dips=dips)
    return Job(script, Truth("starved", ["loader_wait"], busy=STARVED))


def disk(random: Random, contended: bool, dips: bool) -> Job:
    script = draw_script(random, workers=(0, 1, 1, 2))
    starve(random, script, read_disk, dips=dips)
    return Job(script, Truth("starved", ["disk"], busy=STARVED), reads_disk=True)


def python(random: Random, contended: bool, dips: bool) -> Job:
    script = draw_script(random)
    starve(random, script, compute, dips=dips, in_step=True)
    return Job(script, Truth("starved", ["python"], busy=STARVED))


def no_workers(random: Random, contended: bool, dips: bool) -> Job:
    script = draw_script(random, workers=(0,))
    starve(random, script, compute, dips=dips)
    return Job(script, Truth("starved", ["python", "loader_cpu"], busy=STARVED))


def slow_rank(random: Random, contended: bool, dips: bool) -> Job:
    """The other rank's card shows 100% while it waits."""
    script = draw_script(random, ranks=2, workers=(1,))
    in_step = random.random() < 0.5
    starve(random, script, compute if in_step else wait, dips=dips, in_step=in_step)
    return Job(script, Truth("starved", ["python" if in_step else "loader_wait"], busy=STARVED))


def too_few_cores(random: Random, contended: bool, dips: bool) -> Job:
    cores = random.choice([1, 1, 2])
    script = draw_script(random, workers=(4, 5) if cores == 1 else (8,))
    script.per_item = compute(random, 0.8 * script.workers * script.step_s / script.batch_size, mark="")
    return Job(script, Truth("starved", ["too_few_cores"], busy=STARVED), cores=cores)


def cpu_quota(random: Random, contended: bool, dips: bool) -> Job:
    script = draw_script(random, workers=(1, 2))
    script.start_method = "fork"
    script.per_item = compute(random, 0.8 * script.step_s / script.batch_size, mark="")
    return Job(script, Truth("starved", ["cpu_quota"], busy=STARVED), quota_cores=random.choice([0.35, 0.5]))


def stuck_rank(code: str, ranks: tuple[int, ...] = (2, 2, 3), start_up: str = "") -> Recipe:
    def recipe(random: Random, contended: bool, dips: bool) -> Job:
        script = draw_script(random, ranks=random.choice(ranks), workers=(0, 0, 1))
        rank = random.randrange(script.ranks)
        script.start_up, script.event_at_s = start_up, random.uniform(6, 9)
        script.event = when(f"RANK == {rank}", code)
        return Job(script, Truth("hung", ranks=[rank]), hang_after_s=HANG_AFTER_S)

    return recipe


# With two ranks, nothing would tell which of them is in the wrong collective.
rank_skips = stuck_rank(f"nccl.barrier(everyone){MARK}", ranks=(3,), start_up="everyone = dist.new_group()")
rank_sleeps = stuck_rank(f"while not os.path.exists('ready'):\n    time.sleep(0.5){MARK}")
rank_locks = stuck_rank(f"lock = threading.Lock()\nwith lock:\n    lock.acquire(){MARK}")
rank_queues = stuck_rank(f"results = queue.Queue()\nresults.get(){MARK}")


def rank_loops(random: Random, contended: bool, dips: bool) -> Job:
    """At first an endless loop looks like a long computation, so it may be told later."""
    loop = f"tries = 0\nwhile tries >= 0:{MARK}\n    tries = (tries + 1) % 1000{MARK}"
    job = stuck_rank(loop)(random, contended, dips)
    job.patience_s = 10 * HANG_AFTER_S
    return job


def learned_wait(random: Random, contended: bool, dips: bool) -> Job:
    job = random.choice([rank_sleeps, rank_locks, rank_queues])(random, contended, dips)
    job.hang_after_s = None
    return job


def loader_deadlock(random: Random, contended: bool, dips: bool) -> Job:
    """The worker's line and the loop that waits for it are both right."""
    script = draw_script(random, workers=(1, 2, 3))
    script.epoch_steps, script.is_loop_planted = 100_000, True
    index = round(random.uniform(6, 9) / script.step_s) * script.batch_size
    script.data_globals = "CACHE_LOCK = threading.Lock()"
    deadlock = f"print('event', flush=True)\nwith CACHE_LOCK:\n    CACHE_LOCK.acquire(){MARK}"
    script.per_item = when(f"index == {index}", deadlock)
    return Job(script, Truth("hung"), hang_after_s=HANG_AFTER_S)


def dying(random: Random, event: str, truth: Truth) -> Job:
    script = draw_script(random, workers=(0, 1))
    script.event, script.event_at_s = event, random.uniform(3, 5)
    return Job(script, truth, is_stderr_a_file=random.random() < 0.5)


def segfault(random: Random, contended: bool, dips: bool) -> Job:
    return dying(random, "ctypes.string_at(0)", Truth("died", ["signal"], signal="SIGSEGV"))


def key_error(random: Random, contended: bool, dips: bool) -> Job:
    """The card is nearly full from the start, as under vLLM."""
    job = dying(random, "label = {}['label']", Truth("died", ["unknown"]))
    job.script.memory_mib = round(CARD_MIB * random.uniform(0.9, 0.98))
    return job


def out_of_memory(random: Random, contended: bool, dips: bool) -> Job:
    """Either the message is in a file, or memory rises to the limit."""
    job = dying(random, f"cuda.alloc({CARD_MIB})", Truth("died", ["gpu_oom"]))
    if not job.is_stderr_a_file:
        script = job.script
        script.event = ""
        script.per_step = f"cuda.alloc({(CARD_MIB - script.memory_mib) * script.step_s / random.uniform(6, 9):.0f})"
    return job


def copy_on_write(random: Random, contended: bool, dips: bool) -> Job:
    """Reading a list of objects changes their reference counts, so each forked worker copies the pages."""
    script = draw_script(random, workers=(1, 2, 3))
    # Proportional sizes are read about every 10 s in a job of this size, and a trend takes five readings.
    script.seconds, script.start_method, script.epoch_steps = 65, "fork", 100_000
    items = round(1.1 * script.seconds / script.step_s * script.batch_size)
    each = random.randrange(900_000, 1_400_000) // items
    script.data_globals = f"RECORDS = [str(number).rjust(400) for number in range({items * each})]"
    script.per_item = f"length = sum(map(len, RECORDS[index * {each} : (index + 1) * {each}]))"
    return Job(script, Truth("host_memory_leak"))


def healthy(random: Random, contended: bool, dips: bool) -> Job:
    """Its workers compute or wait as those of a starved job do, but they keep up."""
    script = draw_script(random)
    if script.workers:
        delay, share = random.choice([(compute, 0.25), (wait, 0.5 * script.workers)])
        script.per_item = delay(random, share * script.step_s / script.batch_size, mark="")
    return Job(script, Truth("healthy", busy=FED))


def preallocation(random: Random, contended: bool, dips: bool) -> Job:
    job = healthy(random, contended, dips)
    job.script.memory_mib = round(CARD_MIB * random.uniform(0.88, 0.92))
    return job


def slow_start(random: Random, contended: bool, dips: bool) -> Job:
    """It holds the card while it loads a model, piece by piece."""
    job = healthy(random, contended, dips)
    job.script.memory_mib = 1000
    piece = repeat(random.choice([*COMPUTATIONS, "time.sleep(0.1)"]), random.uniform(0.4, 0.7))
    job.script.start_up = f"for _ in range(16):\n{indent(piece)}\n    cuda.alloc({random.randrange(500, 3000)})"
    return job


def idle_server(random: Random, contended: bool, dips: bool) -> Job:
    script = draw_script(random, workers=(0,))
    script.data_globals = "REQUESTS = queue.Queue()"
    script.data_module = ""
    script.start_up = f"""
def listen():
    while True:
        time.sleep(random.uniform(0.2, {random.choice([0.6, 2])}))
        REQUESTS.put(None)
threading.Thread(target=listen, daemon=True).start()"""
    script.per_step = "cuda.synchronize()\nREQUESTS.get()"
    return Job(script, Truth("healthy"))


def pause_on_one_rank(*codes: str) -> Recipe:
    """The others wait in a collective for longer than --hang-after."""

    def recipe(random: Random, contended: bool, dips: bool) -> Job:
        script = draw_script(random, ranks=2, workers=(0, 1))
        script.event_at_s = random.uniform(6, 9)
        pause = repeat(random.choice(codes), 2 * HANG_AFTER_S)
        script.event = when(f"RANK == {random.choice([0, 0, 1])}", pause) + "\nnccl.barrier()"
        return Job(script, Truth("healthy", busy=FED), hang_after_s=HANG_AFTER_S)

    return recipe


checkpoint = pause_on_one_rank(
    "with open('checkpoint.pt', 'wb') as file:\n    torch.save(torch.zeros(4_000_000), file)\n    os.fsync(file)"
)
compilation = pause_on_one_rank(
    "torch.compiler.reset()\ntorch.compile(lambda x: model(x).sin(), backend='aot_eager')(batch)",
    'subprocess.run([sys.executable, \'-c\', \'for _ in range(40): compile("x = [1, y]\\\\n" * 5000, "", "exec")\'])',
)
evaluation = pause_on_one_rank("cuda.launch(0.05)\nmodel(batch)\ncuda.synchronize()")

Recipe = Callable[[Random, bool, bool], Job]

# In a set, each of these comes once evenly and once in dips.
STARVING: dict[str, Recipe] = {
    "loader_cpu": loader_cpu,
    "loader_wait": loader_wait,
    "disk": disk,
    "python": python,
    "no_workers": no_workers,
    "slow_rank": slow_rank,
}
OTHERS: dict[str, Recipe] = {
    "too_few_cores": too_few_cores,
    "cpu_quota": cpu_quota,
    "rank_skips": rank_skips,
    "rank_sleeps": rank_sleeps,
    "rank_loops": rank_loops,
    "rank_locks": rank_locks,
    "rank_queues": rank_queues,
    "loader_deadlock": loader_deadlock,
    "learned_wait": learned_wait,
    "segfault": segfault,
    "key_error": key_error,
    "out_of_memory": out_of_memory,
    "copy_on_write": copy_on_write,
    "healthy": healthy,
    "preallocation": preallocation,
    "slow_start": slow_start,
    "idle_server": idle_server,
    "checkpoint": checkpoint,
    "compilation": compilation,
    "evaluation": evaluation,
}
KINDS = [*STARVING, *(f"{name}+dips" for name in STARVING), *OTHERS]


def make_job(name: str) -> Job:
    """A name says all: `disk+dips+contended@7` is that kind of job, drawn from the seed 7."""
    kind, *flags = name.partition("@")[0].split("+")
    recipes = STARVING if "dips" in flags else STARVING | OTHERS
    if kind not in recipes or set(flags) - {"dips", "contended"}:
        raise ValueError(f"no job is called {name}; the kinds are {', '.join(KINDS)}")
    job = recipes[kind](Random(name), "contended" in flags, "dips" in flags)
    script = job.script
    job.is_contended = "contended" in flags
    job.truth.lines = script.render()[1]
    job.truth.about = f"{script.ranks} ranks, {script.workers} workers ({script.start_method}), {job.cores} cores"
    return job


def draw_names(seed: int) -> list[str]:
    """One job of each kind, and a third of them contended."""
    random = Random(seed)
    return [f"{kind}{'+contended' * (random.random() < 1 / 3)}@{seed}" for kind in KINDS]
