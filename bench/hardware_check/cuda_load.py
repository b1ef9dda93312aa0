"""Holds a context on a real GPU through libcuda alone, so that it starts in a fraction of PyTorch's time and many can
run at once. It takes these of the simulated workload's steps:

alloc=MIB  free=MIB  print=TEXT  stdin
"""

import ctypes
import sys


class Context:
    def __init__(self) -> None:
        self._cuda = ctypes.CDLL("libcuda.so.1")
        self._blocks: dict[int, list[ctypes.c_uint64]] = {}
        context = ctypes.c_void_p()
        self._call("cuInit", 0)
        self._call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self._call("cuCtxSetCurrent", context)

    def run(self, step: str) -> None:
        match step.split("=", 1):
            case ["alloc", mib]:
                block = ctypes.c_uint64()
                self._call("cuMemAlloc_v2", ctypes.byref(block), ctypes.c_size_t(int(mib) << 20))
                self._blocks.setdefault(int(mib), []).append(block)
            case ["free", mib]:
                self._call("cuMemFree_v2", self._blocks[int(mib)].pop())
            case ["print", text]:
                print(text, flush=True)
            case ["stdin"]:
                for line in sys.stdin:
                    self.run(line.strip())
            case _:
                raise SystemExit(f"cuda_load: '{step}' is not a step")

    def _call(self, function: str, *arguments: object) -> None:
        if code := getattr(self._cuda, function)(*arguments):
            raise SystemExit(f"cuda_load: {function} failed with CUDA error {code}")


if __name__ == "__main__":
    context = Context()
    for argument in sys.argv[1:]:
        context.run(argument)
