"""Blanks: the reserved values that stand for a reading that cannot be had."""

DCGM_INT8_BLANK = 0x70

DCGM_INT32_BLANK = 0x7FFFFFF0
DCGM_INT32_NOT_FOUND = DCGM_INT32_BLANK + 1
DCGM_INT32_NOT_SUPPORTED = DCGM_INT32_BLANK + 2
DCGM_INT32_NOT_PERMISSIONED = DCGM_INT32_BLANK + 3

DCGM_INT64_BLANK = 0x7FFFFFFFFFFFFFF0
DCGM_INT64_NOT_FOUND = DCGM_INT64_BLANK + 1
DCGM_INT64_NOT_SUPPORTED = DCGM_INT64_BLANK + 2
DCGM_INT64_NOT_PERMISSIONED = DCGM_INT64_BLANK + 3

DCGM_FP64_BLANK = 2.0**47
DCGM_FP64_NOT_FOUND = DCGM_FP64_BLANK + 1
DCGM_FP64_NOT_SUPPORTED = DCGM_FP64_BLANK + 2
DCGM_FP64_NOT_PERMISSIONED = DCGM_FP64_BLANK + 3

DCGM_STR_BLANK = "<<<NULL>>>"
DCGM_STR_NOT_FOUND = "<<<NOT_FOUND>>>"
DCGM_STR_NOT_SUPPORTED = "<<<NOT_SUPPORTED>>>"
DCGM_STR_NOT_PERMISSIONED = "<<<NOT_PERM>>>"


def DCGM_INT32_IS_BLANK(val: int) -> bool:
    return val >= DCGM_INT32_BLANK


def DCGM_INT64_IS_BLANK(val: int) -> bool:
    return val >= DCGM_INT64_BLANK


def DCGM_FP64_IS_BLANK(val: float) -> bool:
    return val >= DCGM_FP64_BLANK


def DCGM_STR_IS_BLANK(val: str) -> bool:
    return val.startswith("<<<") and ">>>" in val


def DCGM_INT8_IS_BLANK(val: int) -> bool:
    return val >= DCGM_INT8_BLANK


class DcgmValue:
    """A reading of any type, which can tell whether it is blank."""

    def __init__(self, value: float | str | None) -> None:
        self.value = value

    def SetFromInt32(self, i32Value: int) -> None:
        """A 32-bit blank becomes the 64-bit one with the same meaning."""
        offset = int(i32Value) - DCGM_INT32_BLANK
        self.value = int(i32Value) if offset < 0 else DCGM_INT64_BLANK + (offset if offset <= 3 else 0)

    def IsBlank(self) -> bool:
        if isinstance(self.value, str):
            return DCGM_STR_IS_BLANK(self.value)
        if isinstance(self.value, int):
            return DCGM_INT64_IS_BLANK(self.value)
        return self.value is None or DCGM_FP64_IS_BLANK(self.value)

    def __str__(self) -> str:
        return str(self.value)
