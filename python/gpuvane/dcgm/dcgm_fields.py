"""Field ids (DCGM_FI_…, under their names from before and since DCGM 4.6), and what is known about each."""

from dataclasses import dataclass

from .. import _native
from . import _tables

DCGM_FT_BINARY = "b"
DCGM_FT_DOUBLE = "d"
DCGM_FT_INT64 = "i"
DCGM_FT_STRING = "s"
DCGM_FT_TIMESTAMP = "t"

DCGM_FS_GLOBAL = 0
DCGM_FS_ENTITY = 1
DCGM_FS_DEVICE = DCGM_FS_ENTITY

DCGM_FE_NONE = 0
DCGM_FE_GPU = 1
DCGM_FE_VGPU = 2
DCGM_FE_SWITCH = 3
DCGM_FE_GPU_I = 4
DCGM_FE_GPU_CI = 5
DCGM_FE_LINK = 6
DCGM_FE_CPU = 7
DCGM_FE_CPU_CORE = 8
DCGM_FE_CONNECTX = 9

globals().update(_tables.constants("field_constants"))


@dataclass(frozen=True)
class ValueFormat:
    shortName: str
    unit: str
    width: int

    @property
    def contents(self) -> "ValueFormat":
        """DCGM returns a pointer here, which scripts follow through `contents`."""
        return self


@dataclass(frozen=True)
class FieldMeta:
    fieldId: int
    fieldType: str
    size: int
    tag: str
    scope: int
    entityLevel: int
    valueFormat: ValueFormat
    nvmlFieldId: int = 0


def _describe(field_id: int, field_type: str, level: int, tag: str, short_name: str, unit: str) -> FieldMeta:
    return FieldMeta(
        field_id,
        field_type,
        size=8 if field_type in (DCGM_FT_INT64, DCGM_FT_DOUBLE) else 0,
        tag=tag,
        scope=DCGM_FS_GLOBAL if level == DCGM_FE_NONE else DCGM_FS_ENTITY,
        entityLevel=level,
        valueFormat=ValueFormat(short_name, unit, len(short_name)),
    )


def _define_fields() -> dict[int, FieldMeta]:
    fields = {}
    for number, field_type, level, tag, short_name, unit, *names in _tables.rows("fields"):
        globals().update({f"DCGM_FI_{name}": int(number) for name in names})
        fields[int(number)] = _describe(int(number), field_type, int(level), tag, short_name, unit.strip("-"))
    for field_id, name, newer_name, tag, field_type, is_global, short_name, unit in _native.dcgm_fields():
        globals().update({f"DCGM_FI_{spelling}": field_id for spelling in (name, newer_name) if spelling})
        group = DCGM_FE_NONE if is_global else DCGM_FE_GPU
        fields[field_id] = _describe(field_id, field_type, group, tag, short_name, unit)
    return fields


_BY_ID = _define_fields()
_BY_TAG = {field.tag: field for field in _BY_ID.values()} | {
    "current_clock_throttle_reasons": _BY_ID[112],  # the tags of DCGM 3.3
    "nvlink_bandwidth_total": _BY_ID[449],
}


def __getattr__(name: str) -> int:
    hint = "; gpuvane has the names of DCGM 3.3 and 4.6" if name.startswith("DCGM_FI_") else ""
    raise AttributeError(f"module 'dcgm_fields' has no attribute {name!r}{hint}")


def DcgmFieldsInit() -> None:
    """There is nothing to set up."""


def DcgmFieldGetById(fieldId: int) -> FieldMeta | None:
    return _BY_ID.get(fieldId)


def DcgmFieldGetByTag(tag: str) -> FieldMeta | None:
    return _BY_TAG.get(tag)


def DcgmFieldGetTagById(fieldId: int) -> str | None:
    return _BY_ID[fieldId].tag if fieldId in _BY_ID else None


def DcgmFieldGetIdByTag(tag: str) -> int | None:
    return _BY_TAG[tag].fieldId if tag in _BY_TAG else None
