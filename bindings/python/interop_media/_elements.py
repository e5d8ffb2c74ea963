# SPDX-License-Identifier: MIT
"""Types, shapes and strides, as the buffer protocol and DLPack describe them."""

import functools
import math

from ._errors import ArrayError

# DLPack's code, and the bits.
DType = tuple[int, int]
Shape = tuple[int, ...]
# The address or offset of the first, the type, the shape, and the strides in bytes.
Elements = tuple[int, DType, Shape, Shape]

INT, UINT, FLOAT, OPAQUE, BFLOAT, COMPLEX, BOOL = range(7)
UINT8, UINT16, UINT32 = (UINT, 8), (UINT, 16), (UINT, 32)
FLOAT16, FLOAT32 = (FLOAT, 16), (FLOAT, 32)

BUFFER_FORMATS = {UINT8: "B", UINT16: "H", UINT32: "I", FLOAT16: "e", FLOAT32: "f"}
RGB_TYPES = {"uint8": UINT8, "uint16": UINT16, "float16": FLOAT16, "float32": FLOAT32}

_CODE_NAMES = {INT: "int", UINT: "uint", FLOAT: "float", BFLOAT: "bfloat", COMPLEX: "complex"}
_BUFFER_CODES = {
    **dict.fromkeys("bhilqn", INT),
    **dict.fromkeys("BHILQNc", UINT),
    **dict.fromkeys("efd", FLOAT),
    **dict.fromkeys(("Zf", "Zd"), COMPLEX),
    "?": BOOL,
}


def dtype_name(dtype: DType) -> str:
    code, bits = dtype
    if code in _CODE_NAMES:
        return f"{_CODE_NAMES[code]}{bits}"
    return "bool" if code == BOOL else f"another type of {bits} bits"


def dtype_of_buffer(view: memoryview) -> DType:
    code = _BUFFER_CODES.get(view.format.lstrip("@=<"))
    if code is None:
        raise ArrayError(
            f"expected an array of little-endian numbers, but its format is {view.format!r}"
        )
    return code, view.itemsize * 8


def rgb_dtype(given: object) -> DType:
    """Takes a name, or NumPy's or PyTorch's type."""
    name = getattr(given, "__name__", None) or str(given).removeprefix("torch.")
    if name not in RGB_TYPES:
        raise ArrayError(f"expected a dtype of {', '.join(RGB_TYPES)}, but it is {name}")
    return RGB_TYPES[name]


@functools.lru_cache(maxsize=64)
def compact_strides(dtype: DType, shape: Shape) -> Shape:
    return tuple(dtype[1] // 8 * math.prod(shape[i + 1 :]) for i in range(len(shape)))


def byte_count(dtype: DType, shape: Shape) -> int:
    return dtype[1] // 8 * math.prod(shape)


def describe(dtype: DType, shape: Shape) -> str:
    return f"{shape} of {dtype_name(dtype)}"


def rgb_shape(layout: str, height: int, width: int) -> Shape:
    if layout not in ("hwc", "chw"):
        raise ArrayError(f"expected the layout 'hwc' or 'chw', but it is {layout!r}")
    return (height, width, 3) if layout == "hwc" else (3, height, width)


def channels_last(elements: Elements, layout: str) -> Elements:
    """The library takes RGB as (height, width, 3), with any strides."""
    address, dtype, shape, strides = elements
    if layout == "hwc":
        return elements
    return address, dtype, (*shape[1:], shape[0]), (*strides[1:], strides[0])
