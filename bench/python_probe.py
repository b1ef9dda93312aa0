"""The measurements of python.py, each of which needs a process of its own. Prints one JSON object."""

# Nothing else is imported up here, or the imports under test would find it loaded.
import sys
import time

PERIOD_S = 0.1
FIELDS = ["utilization_percent", "memory_used_mib", "temperature_c", "power_w", "clock_mhz"]
DCGM_FIELDS = [203, 252, 150, 155, 100]


def import_ms(package: str) -> dict[str, float]:
    began = time.perf_counter()
    __import__(package)
    return {"value": (time.perf_counter() - began) * 1e3}


def read_us() -> dict[str, float]:
    """Each way ends with the same 40 numbers in Python's hands."""
    import statistics
    import timeit
    from collections.abc import Callable

    import pynvml as nv

    import gpuvane
    from gpuvane.dcgm.DcgmReader import DcgmReader

    nv.nvmlInit()
    handles = [nv.nvmlDeviceGetHandleByIndex(index) for index in range(nv.nvmlDeviceGetCount())]
    watch = gpuvane.watch(FIELDS, PERIOD_S)
    reader = DcgmReader(fieldIds=DCGM_FIELDS, updateFrequency=PERIOD_S * 1e6)

    def through_pynvml() -> list[tuple[object, ...]]:
        return [
            (
                nv.nvmlDeviceGetUtilizationRates(gpu).gpu,
                nv.nvmlDeviceGetMemoryInfo(gpu).used,
                nv.nvmlDeviceGetTemperature(gpu, nv.NVML_TEMPERATURE_GPU),
                nv.nvmlDeviceGetPowerUsage(gpu),
                nv.nvmlDeviceGetClockInfo(gpu, nv.NVML_CLOCK_SM),
            )
            for gpu in handles
        ]

    def values(snapshot: gpuvane.Snapshot) -> list[tuple[object, ...]]:
        return [
            (g.utilization_percent, g.memory_used_mib, g.temperature_c, g.power_w, g.clock_mhz) for g in snapshot.gpus
        ]

    ways: dict[str, Callable[[], list[tuple[object, ...]]]] = {
        "pynvml": through_pynvml,
        "watch.latest": lambda: values(watch.latest()),
        "DcgmReader": lambda: [tuple(gpu.values()) for gpu in reader.GetLatestGpuValuesAsFieldIdDict().values()],
        "snapshot": lambda: values(gpuvane.snapshot(FIELDS, processes=False)),
    }
    for name, read in ways.items():
        if sum(value is not None for gpu in read() for value in gpu) != len(handles) * len(FIELDS):
            raise RuntimeError(f"{name} left out values")
    rounds = [[timeit.timeit(read, number=100) * 1e4 for read in ways.values()] for _ in range(31)]
    return dict(zip(ways, map(statistics.median, zip(*rounds, strict=True)), strict=True))


def slowdown_percent() -> dict[str, float]:
    """The median over pairs of loops, with and without a monitor, which take turns to go first."""
    import statistics

    import gpuvane

    def loop_s(steps: int) -> float:
        began = time.perf_counter()
        total = 0
        for step in range(steps):
            total += step % 7
        return time.perf_counter() - began

    def monitored_s(steps: int) -> float:
        with gpuvane.monitor(interval=PERIOD_S):
            return loop_s(steps)

    pairs = 101
    steps = int(10**6 * 3.5 * PERIOD_S / loop_s(10**6))
    changes = []
    for pair in range(pairs):
        seconds = {way: way(steps) for way in (loop_s, monitored_s)[:: 1 if pair % 2 else -1]}
        changes.append(100 * (seconds[monitored_s] / seconds[loop_s] - 1))
    changes.sort()
    reach = round(pairs**0.5)  # in ranks, of the median's 95% interval
    error = (changes[pairs // 2 + reach] - changes[pairs // 2 - reach]) / 2
    return {"value": statistics.median(changes), "error": error, "pairs": pairs}


def cpu_ms_per_s(package: str) -> dict[str, float]:
    """Of this process and the driver process while the main thread sleeps, with every process on the GPUs followed."""
    import psutil

    earlier_pids = set(psutil.pids())
    if package == "gpuvane":
        import gpuvane

        gpuvane.monitor(interval=PERIOD_S)
    else:
        import nvitop

        nvitop.ResourceMetricCollector(nvitop.Device.all(), root_pids={1}, interval=PERIOD_S).activate("bench")
    time.sleep(1)
    drivers = [p.pid for p in psutil.process_iter() if p.pid not in earlier_pids and p.name() == "gpuvane-driver"]
    if package == "gpuvane" and not drivers:
        raise RuntimeError("the driver process was not found")

    def cpu_s() -> float:
        # psutil counts in ticks of 10 ms, so this reads the clock that clock_getcpuclockid(3) would name.
        return time.process_time() + sum(time.clock_gettime(~pid << 3 | 2) for pid in drivers)

    began, began_cpu = time.perf_counter(), cpu_s()
    time.sleep(5)
    return {"value": (cpu_s() - began_cpu) / (time.perf_counter() - began) * 1e3}


def main(kind: str, subject: str = "") -> None:
    if kind == "import":
        figures = import_ms(subject)
    elif kind == "cpu":
        figures = cpu_ms_per_s(subject)
    else:
        figures = {"read": read_us, "slowdown": slowdown_percent}[kind]()

    import json

    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
