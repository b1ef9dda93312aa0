"""Part of `pydcgm`, under the name of the module that has it in DCGM."""

from .pydcgm import DcgmFieldGroup as DcgmFieldGroup
