"""A NumPy function as a callback with a custom derivative in JAX."""

import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from ssagrad.neighbours.layers import own_copy, pull

MOST_REMEMBERED = 64  # sets of shapes


def shape_of(array: Any) -> Any:
    dtype = array.dtype if hasattr(array, "dtype") else np.result_type(array)
    return jax.ShapeDtypeStruct(np.shape(array), jax.dtypes.canonicalize_dtype(dtype))


def call_back(function: Callable[..., Sequence[Any]], shapes: list[Any], *arrays: Any) -> list[Any]:
    def run(*arrays: Any) -> list[np.ndarray]:
        return [np.asarray(result, shape.dtype) for result, shape in zip(function(*arrays), shapes, strict=True)]

    return jax.pure_callback(run, shapes, *arrays, vmap_method="sequential")


class Call:
    """One call, with JAX's arrays taken out of its arguments. The rest, such as a count, is passed as it is."""

    def __init__(self, function: Any, args: tuple, kwargs: dict[str, Any], backend: str) -> None:
        self.function, self.backend = function, backend
        leaves, self.structure = jax.tree.flatten((args, kwargs))
        self.arrays = [leaf for leaf in leaves if isinstance(leaf, jax.Array)]
        self.others = {k: leaf for k, leaf in enumerate(leaves) if not isinstance(leaf, jax.Array)}

    def arguments(self, copies: Sequence[Any]) -> Any:
        arrays, places = iter(copies), range(len(self.arrays) + len(self.others))
        return jax.tree.unflatten(
            self.structure, [self.others[k] if k in self.others else next(arrays) for k in places]
        )

    def run(self, *arrays: Any) -> Any:
        args, kwargs = self.arguments([own_copy(array) for array in arrays])
        return self.function(*args, **kwargs)

    def key(self) -> Any:
        """What the shapes of the result are taken to depend on."""
        others = [shape_of(x) if isinstance(x, np.ndarray | float) else x for x in self.others.values()]
        return self.structure, [*map(shape_of, self.arrays)], [*self.others], others

    def try_out(self) -> Any:
        examples = [np.ones(x.shape, x.dtype) if isinstance(x, jax.core.Tracer) else x for x in self.arrays]
        try:
            with warnings.catch_warnings(action="ignore"):
                return jax.tree.map(shape_of, self.run(*examples))
        except Exception as error:
            error.add_note("to_jax was trying the function to learn its result's shapes. `result=` can give them.")
            raise

    def apply(self, result: Any) -> Any:
        shapes, output = jax.tree.flatten(jax.tree.map(shape_of, result))

        def plain(*arrays: Any) -> list[Any]:
            return call_back(lambda *given: jax.tree.leaves(self.run(*given)), shapes, *arrays)

        def forward(*inputs: Any) -> Any:
            arrays = [each.value for each in inputs]
            # Which inputs move is passed on as structure, so that it is not traced.
            return plain(*arrays), (arrays, {k: None for k, each in enumerate(inputs) if each.perturbed})

        def backward(saved: Any, seeds: list[Any]) -> tuple:
            arrays, moving = saved[0], [k for k in saved[1] if jax.numpy.issubdtype(saved[0][k].dtype, np.inexact)]

            def cotangents(arrays: list[Any], seeds: list[Any]) -> list[Any]:
                copies = [own_copy(array) for array in arrays]
                args, kwargs = self.arguments(copies)
                _, back = pull(self.function, args, kwargs, [copies[k] for k in moving], self.backend)
                # JAX's cotangents are the conjugates of ssagrad's.
                given = [None if seed is None else np.conj(own_copy(seed)) for seed in seeds]
                return [np.conj(each) for each in back(jax.tree.unflatten(output, given))]

            seeds = [None if isinstance(seed, jax.custom_derivatives.SymbolicZero) else seed for seed in seeds]
            found = dict(zip(moving, call_back(cotangents, [shape_of(arrays[k]) for k in moving], arrays, seeds)))
            return tuple(map(found.get, range(len(arrays))))

        operation = jax.custom_vjp(plain)
        operation.defvjp(forward, backward, symbolic_zeros=True)
        return jax.tree.unflatten(output, operation(*self.arrays))


def wrap(function: Any, result: Any, backend: str) -> Callable[..., Any]:
    known: list[tuple[Any, Any]] = []

    @functools.wraps(function, updated=())
    def layer(*args: Any, **kwargs: Any) -> Any:
        call = Call(function, args, kwargs, backend)
        key = call.key()
        shapes = next((each for other, each in known if other == key), result)
        if shapes is None:
            shapes = call.try_out()
            known[:] = [(key, shapes), *known[:MOST_REMEMBERED]]
        return call.apply(shapes)

    return layer
