"""What kernels call. Kernels work on raw pointers, so Numba has no arrays to count references to or to check.

A stack is three addresses: its top, its limit, and a floor below which a loop frees nothing. Temporaries and tapes each
have one, in memory that the caller lends. A kernel gives up by raising, which `runtime.workspace` explains.
"""

from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

TOP, LIMIT, FLOOR = range(3)


def pointer_type(item: Any) -> Any:
    return types.CPointer(types.uint8 if item == types.boolean else item)


def raise_unless(context: Any, builder: Any, condition: Any, error: type) -> Any:
    with cgutils.if_unlikely(builder, builder.not_(condition)):
        context.call_conv.return_user_exc(builder, error, ())
    return context.get_dummy_value()


def check_raising(error: type) -> Any:
    return types.void(types.boolean), lambda context, builder, _, args: raise_unless(context, builder, args[0], error)


@intrinsic
def require(typing: Any, condition: Any) -> Any:
    """Leave the call to Python unless `condition` holds."""
    return check_raising(ArithmeticError)


@intrinsic
def assume(typing: Any, condition: Any) -> Any:
    """Ask for a more general kernel unless `condition` holds."""
    return check_raising(LookupError)


@intrinsic
def expect_finite(typing: Any, condition: Any) -> Any:
    """Ask for the careful kernel unless `condition` holds."""
    return check_raising(FloatingPointError)


@intrinsic
def data_of(typing: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_array(signature.args[0])(context, builder, args[0]).data

    return pointer_type(array.dtype)(array), generate


@intrinsic(prefer_literal=True)
def local(typing: Any, count: Any) -> Any:
    """Room for a fixed number of floats in the kernel's frame."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        room = cgutils.alloca_once(builder, ir.ArrayType(ir.DoubleType(), max(count.literal_value, 1)), zfill=False)
        return builder.bitcast(room, ir.DoubleType().as_pointer())

    return types.CPointer(types.float64)(count), generate


@intrinsic
def pointer_to(typing: Any, place: Any, sample: Any) -> Any:
    """A pointer or an address, as a pointer to numbers like `sample`."""
    result = pointer_type(types.unliteral(sample))

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        convert = builder.bitcast if isinstance(place, types.CPointer) else builder.inttoptr
        return convert(args[0], context.get_value_type(result))

    return result(place, sample), generate


@intrinsic
def address_of(typing: Any, pointer: Any) -> Any:
    return types.int64(pointer), lambda context, builder, _, args: builder.ptrtoint(args[0], ir.IntType(64))


@intrinsic
def shifted(typing: Any, pointer: Any, count: Any) -> Any:
    return pointer(pointer, types.int64), lambda context, builder, _, args: builder.gep(args[0], [args[1]])


@intrinsic
def take(typing: Any, stack: Any, count: Any) -> Any:
    """Room for `count` floats on a stack."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        top, word = builder.load(args[0]), ir.IntType(64)
        end = builder.add(top, builder.mul(args[1], word(8)))
        raise_unless(
            context,
            builder,
            builder.icmp_signed("<=", end, builder.load(builder.gep(args[0], [word(LIMIT)]))),
            BufferError,
        )
        builder.store(end, args[0])
        return builder.inttoptr(top, ir.DoubleType().as_pointer())

    return types.CPointer(types.float64)(stack, types.int64), generate


@intrinsic
def give_back(typing: Any, stack: Any, count: Any) -> Any:
    """The last `count` floats that were taken from a stack."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        top = builder.sub(builder.load(args[0]), builder.mul(args[1], ir.IntType(64)(8)))
        builder.store(top, args[0])
        return builder.inttoptr(top, ir.DoubleType().as_pointer())

    return types.CPointer(types.float64)(stack, types.int64), generate


@intrinsic
def select(typing: Any, condition: Any, first: Any, second: Any) -> Any:
    result = types.unliteral(first)
    return result(types.boolean, result, result), lambda context, builder, _, args: builder.select(*args)


@intrinsic
def cube_root(typing: Any, x: Any) -> Any:
    """C's own. Some versions of Numba take a power, which misses the roots of perfect cubes."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        signature = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()])
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, "cbrt"), args)

    return types.float64(types.float64), generate


@intrinsic
def add_unordered(typing: Any, total: Any, term: Any) -> Any:
    """An addition that may be reassociated, so that a sum can use vector registers."""
    signature = types.float64(types.float64, types.float64)
    return signature, lambda context, builder, _, args: builder.fadd(*args, flags=["reassoc", "nsz"])


@numba.njit(error_model="numpy")
def eliminate(a: Any, b: Any, n: int, columns: int) -> float:
    """Overwrite `b` with the solution of `a @ x = b`, by partial pivoting, and give the determinant of `a`."""
    determinant = 1.0
    for k in range(n):
        best = k
        for i in range(k + 1, n):
            if abs(a[i * n + k]) > abs(a[best * n + k]):
                best = i
        if best != k:
            determinant = -determinant
            for j in range(n):
                a[k * n + j], a[best * n + j] = a[best * n + j], a[k * n + j]
            for j in range(columns):
                b[k * columns + j], b[best * columns + j] = b[best * columns + j], b[k * columns + j]
        determinant *= a[k * n + k]
        if a[k * n + k] == 0:
            return 0.0
        for i in range(k + 1, n):
            factor = a[i * n + k] / a[k * n + k]
            for j in range(k + 1, n):
                a[i * n + j] -= factor * a[k * n + j]
            for j in range(columns):
                b[i * columns + j] -= factor * b[k * columns + j]
    for k in range(n - 1, -1, -1):
        for j in range(columns):
            for i in range(k + 1, n):
                b[k * columns + j] -= a[k * n + i] * b[i * columns + j]
            b[k * columns + j] /= a[k * n + k]
    return determinant


@intrinsic
def fortran(typing: Any, routine: Any, arguments: Any) -> Any:
    """Call the routine at an address, with numbers passed by reference. It gives the last integer as it is then.

    Integers take 64 bits. A routine that expects 32 uses their low half.
    """

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        given, last = [], None
        for item in cgutils.unpack_tuple(builder, args[1]):
            if item.type == ir.IntType(64):
                item = last = cgutils.alloca_once_value(builder, item)
            given.append(cgutils.alloca_once_value(builder, item) if item.type == ir.DoubleType() else item)
        signature = ir.FunctionType(ir.VoidType(), [each.type for each in given])
        builder.call(builder.inttoptr(args[0], signature.as_pointer()), given)
        return builder.load(last)

    return types.int64(types.int64, types.Tuple([types.unliteral(each) for each in arguments])), generate


STATEFUL = (take, give_back, fortran, eliminate)
