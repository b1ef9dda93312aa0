"""Stand-ins for the allocators of PyTorch and JAX. Install them in a site-packages, to be no user's code."""

import shutil
from pathlib import Path

HERE = Path(__file__).parent


def install_fake_frameworks(packages: Path) -> None:
    """Lets jobs with this folder on their PYTHONPATH import a tiny `torch` and `jax`."""
    for name in ["torch", "jax"]:
        (packages / name).mkdir(parents=True, exist_ok=True)
        shutil.copy(HERE / f"fake_{name}.py", packages / name / "__init__.py")
    shutil.copy(HERE / "fake_allocator.py", packages)


def install_cuda_on_cpu(packages: Path) -> None:
    """Lets jobs that have real PyTorch import `cuda_on_cpu`."""
    packages.mkdir(parents=True, exist_ok=True)
    for name in ["cuda_on_cpu.py", "fake_allocator.py"]:
        shutil.copy(HERE / name, packages)
