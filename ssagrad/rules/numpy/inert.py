"""The rest of `numpy`, `math` and `cmath`: what has a zero derivative, and what has none."""

import cmath
import math
from typing import Any

import numpy as np

from ssagrad.rules.numpy.options import present
from ssagrad.rules.registry import constant, members, refuse


def named(owner: Any, names: str) -> list[Any]:
    return present(owner, *names.split())


INDICES = """argpartition argwhere diag_indices diag_indices_from digitize flatnonzero indices lexsort mask_indices
    nanargmax nanargmin ravel_multi_index searchsorted tril_indices tril_indices_from triu_indices triu_indices_from
    unravel_index einsum_path"""
TESTS = """array_equiv in1d iscomplex isfortran isin isnat isneginf isposinf isreal iterable signbit"""
STEPS = "fix spacing"
TYPES = """common_type datetime_data finfo iinfo isdtype issubdtype min_scalar_type mintypecode promote_types typename
    int8 int16 intc long longlong uint8 uint16 uint32 uint64 uintc ulong ulonglong"""
INTEGERS = "base_repr binary_repr bitwise_count gcd lcm packbits unpackbits"
DATES = "busday_count busday_offset busdaycalendar datetime64 datetime_as_string is_busday timedelta64"
SIZED = "bartlett blackman hamming hanning tri"
SETTINGS = """errstate get_include get_printoptions getbufsize geterr geterrcall info ndindex printoptions
    set_printoptions setbufsize seterr seterrcall show_config show_runtime test"""

for group in (INDICES, TESTS, STEPS, TYPES, INTEGERS, DATES, SIZED):
    constant(*named(np, group))
constant(*named(np, SETTINGS), np.ndarray.setflags, pure=False)
constant(*members("argpartition", "searchsorted", "device"))
constant(*named(math, "ulp signbit isnormal issubnormal"), cmath.isclose, cmath.isfinite, cmath.isinf, cmath.isnan)

refuse(
    "numbers cannot be followed through text, bytes or files.",
    *named(np, "array2string array_repr array_str format_float_positional format_float_scientific bytes_ str_"),
    *named(np, "fromfile fromregex fromstring genfromtxt load loadtxt memmap save savetxt savez savez_compressed"),
    *members("dump", "dumps", "tobytes", "tofile", "tostring"),
)
refuse(
    "it works on raw memory. Use indexing, reshape or astype.",
    *(np.frombuffer, np.from_dlpack, np.ndarray, np.lib.stride_tricks.as_strided),
    *members("base", "byteswap", "ctypes", "data", "getfield", "setfield"),
)
refuse(
    "it works on the bits of integers, which count as real numbers while they are being differentiated.",
    *named(np, "bitwise_and bitwise_or bitwise_xor invert left_shift right_shift"),
)
refuse("NumPy 2.0 removed it.", *named(np.ndarray, "itemset newbyteorder ptp"))
refuse("it reallocates the array in place. Use np.resize or np.pad.", np.ndarray.resize)
refuse("np.matrix changes what the operators mean. Use arrays, `@` and np.block.", np.matrix, np.asmatrix, np.bmat)
refuse(
    "numbers cannot be followed into an array of objects or records. Use a list, a dataclass or np.vectorize.",
    *(np.frompyfunc, np.object_, np.recarray, np.record, np.void),
)
refuse(
    "this iterator cannot be followed. Use np.ndenumerate, or np.broadcast_arrays and an ordinary loop.",
    *(np.broadcast, np.nditer, np.nested_iters),
)
refuse(
    "it is a class that cannot be instantiated.",
    *named(np, "character complexfloating flatiter flexible floating generic inexact integer number signedinteger"),
    *(np.ufunc, np.unsignedinteger),
)
