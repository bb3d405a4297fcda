"""Arrays that remember how they were computed, so that a formula also gives its gradient.

This is reverse-mode differentiation of the few NumPy operations that formulae are written with.
One sweep gives the derivative with respect to every input, however many there are.
"""

import math
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from steelyard.support.arrays import Floats

# From the gradient with respect to a result to that with respect to one operand.
Backward = Callable[[Any], Any]

_serials = count()


class Traced(NDArrayOperatorsMixin):
    def __init__(self, value: Any, *operands: tuple[Any, "Backward | _Entries"]) -> None:
        self.value = np.asarray(value)
        self.operands = [pair for pair in operands if isinstance(pair[0], Traced)]
        self.serial = next(_serials)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.value.shape)

    @property
    def ndim(self) -> int:
        return int(self.value.ndim)

    def __array__(self, *_: Any, **__: Any) -> Floats:
        raise TypeError("a formula must not convert its summary, which would lose the gradient.")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options.keys() - {"out"}:
            return NotImplemented
        values = [untraced(operand) for operand in inputs]
        result = ufunc(*values)
        if result.dtype.kind != "f" or ufunc in _STEP_FUNCTIONS:
            return result

        def backward(position: int) -> Backward:
            return lambda gradient: chained(gradient, _slope(ufunc, position, result, values))

        return Traced(result, *((x, backward(position)) for position, x in enumerate(inputs)))

    def __array_function__(self, function: Any, types: Any, inputs: Any, options: Any) -> Any:
        if function in _BLIND_FUNCTIONS:
            return function(*map(untraced, inputs), **options)
        return (
            _FUNCTIONS[function](*inputs, **options) if function in _FUNCTIONS else NotImplemented
        )

    def __getitem__(self, index: Any) -> "Traced":
        return Traced(self.value[index], (self, _Entries(index)))

    def sum(self, axis: int, keepdims: bool = False) -> "Traced":
        def backward(gradient: Any) -> Any:
            return gradient if keepdims else np.expand_dims(gradient, axis)

        return Traced(self.value.sum(axis, keepdims=keepdims), (self, backward))

    def mean(self, axis: int) -> Any:
        return self.sum(axis) / self.shape[axis]

    def max(self, axis: int) -> Any:
        chosen = _take_along_axis(self, self.value.argmax(axis, keepdims=True), axis)
        return chosen.sum(axis)


class _Entries(NamedTuple):
    """The way back from some entries of an array, which leaves its other entries untouched."""

    where: Any

    def add(self, gradient: Any, total: Floats) -> None:
        parts = self.where if isinstance(self.where, tuple) else (self.where,)
        if any(isinstance(part, np.ndarray | list) for part in parts):
            np.add.at(total, self.where, gradient)
        else:
            total[self.where] += gradient


def untraced(values: Any) -> Any:
    """The same numbers as a constant, through which no gradient passes."""
    return values.value if isinstance(values, Traced) else values


def gradients(result: Any, inputs: Sequence[Traced]) -> list[Floats | None]:
    """The gradient of the result's sum with respect to each input, or None if it is not read."""
    if not isinstance(result, Traced):
        return [None] * len(inputs)
    nodes, pending = {result.serial: result}, {result.serial: np.ones(result.shape)}
    # Gradients may be views of one another, so only these are added to in place.
    of_inputs, unshared = {}, set[int]()
    with np.errstate(all="ignore"):
        while pending:
            # Whatever reads a node was made after it.
            node = nodes[max(pending)]
            gradient = pending.pop(node.serial)
            if not node.operands:
                of_inputs[node.serial] = gradient
            for operand, backward in node.operands:
                nodes[serial := operand.serial] = operand
                total, shape = pending.get(serial), operand.value.shape
                if isinstance(backward, _Entries):
                    if serial not in unshared:
                        total = np.zeros(shape) if total is None else np.array(total, np.float64)
                        pending[serial] = total
                        unshared.add(serial)
                    backward.add(gradient, pending[serial])
                elif serial in unshared:
                    pending[serial] += _in_shape(backward(gradient), shape)
                else:
                    part = _in_shape(backward(gradient), shape)
                    pending[serial] = part if total is None else total + part
    return [of_inputs.get(each.serial) for each in inputs]


def sum_of_products(first: Any, second: Any) -> Any:
    """Along the last axis. Not `vecdot`, whose rounding depends on the threads of BLAS."""
    a, b = untraced(first), untraced(second)
    total = np.einsum("...k,...k->...", a, b)
    if a is first and b is second:
        return total
    return Traced(
        total,
        (first, lambda gradient: chained(gradient[..., None], b)),
        (second, lambda gradient: chained(gradient[..., None], a)),
    )


def _in_shape(gradient: Any, shape: tuple[int, ...]) -> Any:
    """Undo broadcasting."""
    gradient = np.asarray(gradient)
    if gradient.shape == shape:
        return gradient
    if gradient.ndim > len(shape):
        gradient = gradient.sum(axis=tuple(range(gradient.ndim - len(shape))))
    gradient = np.broadcast_to(gradient, np.broadcast_shapes(gradient.shape, shape))
    stretched = tuple(axis for axis, size in enumerate(shape) if gradient.shape[axis] != size)
    return gradient.sum(axis=stretched, keepdims=True) if stretched else gradient


def chained(gradient: Any, slope: Any) -> Any:
    if slope is _ONE:
        return gradient
    product = gradient * slope
    # What the result does not depend on may be undefined.
    return (
        product
        if math.isfinite(np.add.reduce(product, None))
        else np.where(gradient == 0, 0.0, product)
    )


def _slope(ufunc: np.ufunc, position: int, result: Any, values: list[Any]) -> Any:
    if ufunc in _SLOPES:
        return _SLOPES[ufunc][position](result, *values)
    step = 1e-6 * np.where(values[position] == 0, 1e-6, values[position])
    up, down = (
        ufunc(*values[:position], values[position] + change, *values[position + 1 :])
        for change in (step, -step)
    )
    return (up - down) / (2 * step)


_ONE = np.float64(1)
# The derivative with respect to each operand, from the result r and the operands.
_SLOPES: dict[np.ufunc, Sequence[Callable[..., Any]]] = {
    np.add: (lambda r, a, b: _ONE, lambda r, a, b: _ONE),
    np.subtract: (lambda r, a, b: _ONE, lambda r, a, b: -1.0),
    np.multiply: (lambda r, a, b: b, lambda r, a, b: a),
    np.divide: (lambda r, a, b: np.divide(1.0, b), lambda r, a, b: -r / b),
    np.minimum: (lambda r, a, b: a <= b, lambda r, a, b: a > b),
    np.maximum: (lambda r, a, b: a >= b, lambda r, a, b: a < b),
    np.negative: (lambda r, a: -1.0,),
    np.absolute: (lambda r, a: np.sign(a),),
    np.square: (lambda r, a: 2 * a,),
    np.sqrt: (lambda r, a: 0.5 / r,),
    np.exp: (lambda r, a: r,),
    np.log: (lambda r, a: 1 / a,),
}
_STEP_FUNCTIONS = np.rint, np.floor, np.ceil, np.sign
_BLIND_FUNCTIONS = np.ndim, np.shape, np.argmax, np.argmin, np.argsort, np.count_nonzero


def _where(condition: Any, first: Any, second: Any) -> Traced:
    return Traced(
        np.where(condition, untraced(first), untraced(second)),
        (first, lambda gradient: np.where(condition, gradient, 0.0)),
        (second, lambda gradient: np.where(condition, 0.0, gradient)),
    )


def _concatenate(parts: Sequence[Any], axis: int) -> Traced:
    values = [untraced(part) for part in parts]
    ends = np.cumsum([part.shape[axis] for part in values])

    def backward(position: int) -> Backward:
        span = slice(ends[position] - values[position].shape[axis], ends[position])
        return lambda gradient: gradient[(slice(None),) * (axis % gradient.ndim) + (span,)]

    return Traced(np.concatenate(values, axis), *((p, backward(i)) for i, p in enumerate(parts)))


def _stack(parts: Sequence[Any], axis: int) -> Traced:
    def backward(position: int) -> Backward:
        return lambda gradient: gradient.take(position, axis)

    stacked = np.stack([untraced(part) for part in parts], axis)
    return Traced(stacked, *((part, backward(i)) for i, part in enumerate(parts)))


def _cumsum(values: Traced, axis: int) -> Traced:
    def backward(gradient: Any) -> Any:
        return np.flip(np.cumsum(np.flip(gradient, axis), axis), axis)

    return Traced(np.cumsum(values.value, axis), (values, backward))


def _take_along_axis(values: Traced, positions: Any, axis: int) -> Traced:
    index = list(np.indices(positions.shape, sparse=True))
    index[axis] = positions
    return values[tuple(index)]


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.concatenate: _concatenate,
    np.stack: _stack,
    np.cumsum: _cumsum,
    np.take_along_axis: _take_along_axis,
    np.sort: lambda values: _take_along_axis(values, np.argsort(values.value), -1),
    np.clip: lambda values, low, high: np.minimum(np.maximum(values, low), high),
}
