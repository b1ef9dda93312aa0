"""Sets up a simulation and steers it while programs run on it. The keys are those of docs/simulator.md."""

from __future__ import annotations

import ctypes
import importlib.util
import json
import shutil
import sys
import uuid
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from support.programs import Process, Processes, wait_until

Table = dict[str, Any]

CONTEXT_MIB = 500  # what a workload takes on each of its cards besides what it allocates, on the realistic driver


def toml_value(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple | bytes):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def is_sanitized(build: Path) -> bool:
    return "GPUVANE_SANITIZE:STRING=\n" not in (build / "CMakeCache.txt").read_text()


def install_fake_cuda(programs: Path, folder: Path) -> dict[str, str]:
    """Returns the environment that finds it. It is in a site-packages, so that its frames are not the user's code."""
    packages = folder / "site-packages"
    packages.mkdir(exist_ok=True)
    shutil.copy(Path(__file__).with_name("fake_cuda.py"), packages)
    shutil.copy(programs / "libfake_cuda.so", packages)
    return {"PYTHONPATH": str(packages)}


class Workload(Process):
    def do(self, *steps: str) -> None:
        """Returns once the steps are done."""
        self.write("".join(f"{step}\n" for step in (*steps, "print=done")))
        self.read_until(lambda line: line == "done")


class Simulator:
    """Every change has taken effect, in every running process, when its method returns."""

    def __init__(
        self, build: Path, folder: Path, processes: Processes, setenv: Callable[[str, str], None], *, is_quick: bool
    ) -> None:
        self.programs = build / "sim"
        self.workload_path = self.programs / "workload"
        self.library = self.programs / "libnvidia-ml.so.1"
        self.scenario_path = folder / "scenario.toml"
        self.sanitized = is_sanitized(build)
        self._is_quick = is_quick
        self._processes = processes
        self._setenv = setenv
        self._scenario: Table = {}
        setenv("GPUVANE_SIM_SCENARIO", str(self.scenario_path))

    def load(
        self, *gpus: str | Table, driver: str = "590.48.01", variant: str | None = None, realism: Table | None = None
    ) -> None:
        """Starts afresh with these cards, each a model's name or a [[gpu]] table.

        `variant` is the folder of a library with fewer exports. A driver before R510 gets "r470" by itself.
        `realism` is the [realism] table. Without it the driver is realistic, unless the test is marked `quick_driver`.
        """
        if variant is None:
            variant = "r470" if int(driver.split(".")[0]) < 510 else ""
        self.library = self.programs / variant / "libnvidia-ml.so.1"
        self._setenv("GPUVANE_NVML_LIBRARY", str(self.library))
        tables = [{"model": gpu} if isinstance(gpu, str) else dict(gpu) for gpu in gpus]
        self._scenario = {"driver": driver, "gpu": tables, "fault": [], "xid": []}
        if realism is not None or not self._is_quick:
            self._scenario["realism"] = realism or {}
        Path(f"{self.scenario_path}.state").unlink(missing_ok=True)
        self._publish()

    def change(self, gpu: int, **keys: object) -> None:
        self._scenario["gpu"][gpu].update(keys)
        self._publish()

    def fault(self, kind: str, **keys: object) -> None:
        self._scenario["fault"].append({"kind": kind, **keys})
        self._publish()

    def heal(self) -> None:
        """Ends all faults. Calls that were hanging return."""
        self._scenario["fault"].clear()
        self._publish()

    def reload_driver(self, without: int | None = None) -> None:
        """Afterwards NVML must be started again, and handles and counters are new."""
        self._scenario["reloads"] = self._scenario.get("reloads", 0) + 1
        if without is not None:
            del self._scenario["gpu"][without]
        self._publish()

    def schedule(self, faults: list[Table], xids: list[Table]) -> None:
        """Many at once, each with its own times."""
        self._scenario["fault"] += faults
        self._scenario["xid"] += xids
        self._publish()

    def xid(self, code: int, **keys: object) -> None:
        self._scenario["xid"].append({"code": code, **keys})
        self._publish()

    def workload(self, *steps: str, visible: object = None, **options: Any) -> Workload:
        """Starts a workload and returns once it has done `steps`. It keeps what they left it with, and takes more."""
        if visible is not None:
            options["env"] = {**options.get("env", {}), "CUDA_VISIBLE_DEVICES": visible}
        workload = Workload([self.workload_path, "stdin"], **options)
        self._processes.adopt(workload)
        workload.do(*steps)
        return workload

    def install_fake_cuda(self) -> None:
        """Lets the Python programs that are started from now on `import fake_cuda`."""
        for name, value in install_fake_cuda(self.programs, self.scenario_path.parent).items():
            self._setenv(name, value)

    def calls(self) -> Counter[str]:
        """How often each function has been called since `load`, by all processes."""
        return +Counter({name: int(count) for name, count in map(str.split, self._control("calls").splitlines())})

    def locked_seconds(self) -> float:
        """For how long calls have held the driver's lock since `load`, in all processes."""
        return float(self._control("lock"))

    def wait_for_calls(self, function: str, count: int = 1) -> None:
        """Returns once the functions whose names start so have been called `count` times in all since `load`."""
        wait_until(lambda: sum(n for name, n in self.calls().items() if name.startswith(function)) >= count, function)

    def wait_for_hangs(self, count: int = 1) -> None:
        wait_until(lambda: int(self._control("hangs")) >= count, "a call to hang")

    def skip_if_sanitized(self) -> None:
        if self.sanitized:
            pytest.skip("Python cannot load a sanitized library")

    def pynvml(self, *, initialized: bool = True) -> Any:
        """NVIDIA's bindings on a private copy of the library, which reads the scenario as a new process would."""
        self.skip_if_sanitized()
        spec = importlib.util.find_spec("pynvml")
        assert spec
        assert spec.loader
        # pynvml adds its exceptions to the module that is registered under its name.
        module: Any = importlib.util.module_from_spec(spec)
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(sys.modules, "pynvml", module)
            spec.loader.exec_module(module)
        copy = shutil.copy(self.library, self.scenario_path.with_name(f"nvml-{uuid.uuid4()}.so"))
        module.nvmlLib = ctypes.CDLL(str(copy))
        if initialized:
            module.nvmlInit()
        return module

    def _publish(self) -> None:
        draft = self.scenario_path.with_suffix(".draft")
        draft.write_text("".join(f"{key} = {toml_value(value)}\n" for key, value in self._scenario.items()))
        draft.chmod(0o644)
        draft.replace(self.scenario_path)
        self._control("reload")

    def _control(self, command: str) -> str:
        result = self._processes.run(self.programs / "control", command)
        assert result.returncode == 0, result.stderr
        return result.stdout
