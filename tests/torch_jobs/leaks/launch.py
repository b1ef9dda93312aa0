"""The monitored command: runs train.py in each folder that it is given, all at once and each on a card of its own.

They are forked because importing PyTorch takes more of the CPU than a whole script does.
"""

import gc
import os
import runpy
import sys

import torch
import torch._dynamo  # an optimizer imports it

torch.set_num_threads(1)
gc.freeze()  # or a child's first full collection would copy all of PyTorch's objects, and stall it
children = []
for card, folder in enumerate(sys.argv[1:]):
    children.append(os.fork())
    if children[-1] == 0:
        os.environ["CUDA_VISIBLE_DEVICES"] = str(card)
        os.chdir(folder)
        sys.path.insert(0, os.getcwd())
        runpy.run_path(os.path.abspath("train.py"))
        os._exit(0)
sys.exit(any([os.waitpid(child, 0)[1] for child in children]))  # noqa: C419 - it must wait for all
