"""What can be watched: GPUs, and their MIG instances. src/dcgm/entity.h says how instances are numbered."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .. import _native
from .._snapshot import snapshot
from . import dcgm_structs
from ._engine import Entity, dcgm_errors, engine
from .dcgm_fields import DCGM_FE_GPU, DCGM_FE_GPU_CI, DCGM_FE_GPU_I
from .dcgm_structs import DCGMError

KINDS = {DCGM_FE_GPU: "GPU", DCGM_FE_GPU_I: "GPU instance", DCGM_FE_GPU_CI: "compute instance"}
_MOST_INSTANCES_OF_GPU = 8


class Division(NamedTuple):
    entity: Entity
    parent: Entity
    gpu: _native.Gpu
    instance: _native.Instance  # for a GPU instance, the first compute instance in it


def look_at_gpus(gpu_ids: list[int] | None = None, *, instances: bool = False) -> list[_native.Gpu]:
    with dcgm_errors():
        return snapshot("memory_total_mib", gpus=gpu_ids, processes=instances).gpus


def divisions() -> Iterator[Division]:
    """Each GPU instance comes before its compute instances."""
    for gpu in look_at_gpus(instances=True):
        first_id = gpu.index * _MOST_INSTANCES_OF_GPU
        parents: dict[int, Entity] = {}
        for position, instance in enumerate(gpu.instances[:_MOST_INSTANCES_OF_GPU]):
            if instance.gpu_instance not in parents:
                parents[instance.gpu_instance] = DCGM_FE_GPU_I, first_id + len(parents)
                yield Division(parents[instance.gpu_instance], (DCGM_FE_GPU, gpu.index), gpu, instance)
            yield Division((DCGM_FE_GPU_CI, first_id + position), parents[instance.gpu_instance], gpu, instance)


def entities_of(kind: int) -> list[Entity]:
    if kind == DCGM_FE_GPU:
        return [(kind, gpu_id) for gpu_id in engine().gpu_ids]
    return [division.entity for division in divisions() if division.entity[0] == kind] if kind in KINDS else []


def cards_of(entities: Iterable[Entity]) -> list[Entity]:
    """The whole GPUs that these are, or are part of."""
    ids = (number if kind == DCGM_FE_GPU else number // _MOST_INSTANCES_OF_GPU for kind, number in entities)
    return [(DCGM_FE_GPU, gpu_id) for gpu_id in dict.fromkeys(ids)]


def checked_entity(kind: int, entity_id: int) -> Entity:
    if kind not in KINDS:
        what = f"entity group {kind}; gpuvane's DCGM modules have only GPUs and their MIG instances"
        raise DCGMError(dcgm_structs.DCGM_ST_NOT_SUPPORTED, what)
    if entity_id not in (ids := [number for _, number in entities_of(kind)]):
        what = f"there is no {KINDS[kind]} {entity_id!r}; the {KINDS[kind]}s are {ids}"
        raise DCGMError(dcgm_structs.DCGM_ST_BADPARAM, what)
    return kind, entity_id
