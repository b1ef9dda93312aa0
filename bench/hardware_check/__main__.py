import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .check import Check
from .programs import CheckError, Gpuvane
from .results import Results

HERE = Path(__file__).resolve().parent


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 -m hardware_check",
        description="Compares gpuvane with nvidia-smi and pynvml on a real GPU, and measures what monitoring costs.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--gpuvane", type=Path, default=HERE.parent / "gpuvane", help="the binary to check")
    parser.add_argument("--nvidia-smi", default="nvidia-smi", help="the program to compare with")
    parser.add_argument("--gpu", type=int, default=0, help="the card to load; all cards are compared")
    parser.add_argument("--out", type=Path, default=Path("results"), help="the folder for the results and the log")
    parser.add_argument("--rounds", type=int, default=4, help="rounds of timing; 0 for none")
    parser.add_argument("--seconds", type=float, default=3, help="the length of one timed loop")
    parser.add_argument("--settle", type=float, default=3, help="seconds for the readings to reach a new load")
    parser.add_argument("--no-jobs", action="store_true", help="leave out the recordings of PyTorch jobs")
    parser.add_argument("--only-this-user", action="store_true", help="as root, leave out the ordinary user")
    parser.add_argument("--simulated", metavar="WORKLOAD", help="the simulator's workload, to run in place of PyTorch")
    options = parser.parse_args()
    options.load_command = [options.simulated] if options.simulated else [sys.executable, str(HERE / "torch_load.py")]
    options.context_command = [options.simulated] if options.simulated else [sys.executable, str(HERE / "cuda_load.py")]
    return options


def main() -> int:
    options = parse_options()
    options.out.mkdir(parents=True, exist_ok=True)
    results = Results()
    with tempfile.TemporaryDirectory(prefix="gpuvane-check-") as name:
        scratch = Path(name)
        try:
            # The ordinary user may be unable to reach the binary where it is.
            binary = Path(shutil.copyfile(options.gpuvane, scratch / "gpuvane"))
            for path in (scratch, binary):
                path.chmod(0o755)
            Check(options, Gpuvane(binary), scratch, results).run()
        except (CheckError, OSError, subprocess.TimeoutExpired) as error:
            results.errors.append(str(error))
    (options.out / "results.json").write_text(results.json())
    (options.out / "results.txt").write_text(results.text())
    print(results.text(), end="")
    return 1 if results.failures() else 0


if __name__ == "__main__":
    sys.exit(main())
