"""Return codes, their exceptions, and the structs and constants that scripts name."""

import ctypes
from typing import TYPE_CHECKING, Any, NoReturn

from . import _tables

_CONSTANTS = _tables.constants("struct_constants")
_STRUCTS = _tables.structs("structs", __name__)
globals().update(_CONSTANTS | _STRUCTS)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


DcgmJSONEncoder = _tables.Encoder


class DCGM_INTROSPECT_STATE:
    DISABLED = 0
    ENABLED = 1


def _is_same_entity(self: Any, other: Any) -> bool:
    return type(other) is type(self) and bytes(self) == bytes(other)


_STRUCTS["c_dcgmGroupEntityPair_t"].__eq__ = _is_same_entity


class DCGMError(Exception):
    """`DCGMError(code)` gives an instance of that code's own subclass."""

    def __new__(cls, value: int, info: str | None = None) -> "DCGMError":
        return super().__new__(_CLASSES.get(value, cls) if cls is DCGMError else cls)

    def __init__(self, value: int, info: str | None = None) -> None:
        super().__init__(value, info)
        self.value = value
        self.info = info

    def __str__(self) -> str:
        summary = _dcgmErrorString(self.value)
        return f"{summary}: {self.info}" if self.info else summary

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DCGMError) and self.value == other.value

    def __hash__(self) -> int:
        return hash(self.value)

    def SetAdditionalInfo(self, msg: str) -> None:
        self.info = msg


def _error_class(name: str, code: int) -> type[DCGMError]:
    def new(cls: type[DCGMError], *arguments: object) -> DCGMError:
        return Exception.__new__(cls)

    def init(self: DCGMError, value: int = code, info: str | None = None) -> None:
        DCGMError.__init__(self, value, info)

    words = "".join(word.capitalize() for word in name.split("_"))
    return type(f"DCGMError_{words}", (DCGMError,), {"__new__": new, "__init__": init, "__module__": __name__})


_NAMES = {code: name.removeprefix("DCGM_ST_") for name, code in _CONSTANTS.items() if name.startswith("DCGM_ST_")}
_CLASSES = {code: _error_class(name, code) for code, name in _NAMES.items()}
globals().update({error.__name__: error for error in _CLASSES.values()})

# For the codes whose names do not read well.
_SUMMARIES = {
    "BADPARAM": "Bad parameter",
    "CONNECTION_NOT_VALID": "No connection",
    "DUPLICATE_KEY": "The name is taken",
    "INIT_ERROR": "Cannot start",
    "NVML_ERROR": "Driver error",
    "VER_MISMATCH": "Wrong version of a struct",
}


def _dcgmErrorString(result: int) -> str:
    if result not in _NAMES:
        return f"DCGM error {result}"
    return _SUMMARIES.get(_NAMES[result]) or _NAMES[result].replace("_", " ").capitalize()


def dcgmExceptionClass(error_code: int) -> type[DCGMError]:
    return _CLASSES[error_code]


def _dcgmCheckReturn(ret: int) -> int:
    if ret != _CONSTANTS["DCGM_ST_OK"]:
        raise DCGMError(ret)
    return ret


def make_dcgm_version(struct: Any, ver: int) -> int:
    return ctypes.sizeof(struct) | ver << 24


def _dcgmInit(libDcgmPath: str | None = None) -> None:
    """Loads DCGM's library. There is none to load."""


def _dcgmShutdown() -> None:
    """Unloads it."""


def _dcgmGetFunctionPointer(name: str) -> NoReturn:
    what = f"gpuvane has no libdcgm; call {name} through dcgm_agent"
    raise DCGMError(_CONSTANTS["DCGM_ST_FUNCTION_NOT_FOUND"], what)


_LoadDcgmLibrary = _dcgmInit
