"""The codes of health incidents (DCGM_FR_…), with their priorities and categories."""

from typing import TYPE_CHECKING

from . import _tables

_CONSTANTS = _tables.constants("error_constants")
_CODES = {name: code for name, code in _CONSTANTS.items() if name.startswith("DCGM_FR_") and "_FR_EC_" not in name}
_CLASSES = {int(code): (int(row[0]), int(row[1])) for row in _tables.rows("error_classes") for code in row[2:]}
_MESSAGES = {code: name.removeprefix("DCGM_FR_").replace("_", " ").capitalize() for name, code in _CODES.items()}

# In DCGM these are printf formats and advice. Here a message only spells out its name, and incidents carry the advice.
globals().update(_CONSTANTS)
globals().update({f"{name}_MSG": _MESSAGES[code] for name, code in _CODES.items()})
globals().update({f"{name}_NEXT": "" for name in _CODES})
TRIAGE_RUN_FIELD_DIAG_MSG = "Have the GPU tested."
DEBUG_COOLING_MSG = "Have the machine's cooling checked."
BUG_REPORT_MSG = "Report this to the GPU's vendor."

if TYPE_CHECKING:

    def __getattr__(name: str) -> int: ...


def dcgmErrorGetPriorityByCode(code: int) -> int:
    return _CLASSES[code][0] if code in _CLASSES else _CONSTANTS["DCGM_ERROR_UNKNOWN"]


def dcgmErrorGetCategoryByCode(code: int) -> int:
    return _CLASSES[code][1] if code in _CLASSES else _CONSTANTS["DCGM_FR_EC_NONE"]


def dcgmErrorGetFormatMsgByCode(code: int) -> str | None:
    return _MESSAGES.get(code) if code < _CONSTANTS["DCGM_FR_ERROR_SENTINEL"] else None
