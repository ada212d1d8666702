"""What lets a policy network be written once for NumPy, torch and JAX."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from golf_env.support import Array


class Backend(NamedTuple):
    """The few operations in which array libraries differ."""

    linear: Callable[[Any, Any, Any], Any]  # inputs, a weight of shape (out, in), a bias
    relu: Callable[[Any], Any]  # may overwrite its argument
    tanh: Callable[[Any], Any]
    columns: Callable[[Any, Array], Any]  # picks columns of a matrix
    join: Callable[[list[Any], int], Any]  # concatenates along an axis
    transpose: Callable[[Any], Any]  # a matrix, laid out anew
    largest: Callable[[Any, int], Any]  # along an axis
    maximum: Callable[[Any, Any], Any]  # of two arrays, entry by entry
    dot: Callable[[Any, Any], Any]  # of (S, N, H) and (N, H) along H, as (N, S)
    constant: Callable[[Array, Any], Any]  # as an array of the second argument's kind


def _linear(inputs: Array, weight: Array, bias: Array) -> Array:
    outputs: Array = inputs @ weight.T
    outputs += bias
    return outputs


NUMPY = Backend(
    linear=_linear,
    relu=lambda x: np.maximum(x, 0, out=x),
    tanh=np.tanh,
    columns=lambda x, index: x.take(index, axis=1, mode="clip"),
    join=np.concatenate,
    transpose=lambda x: np.ascontiguousarray(x.T),
    largest=lambda x, axis: x.max(axis),
    maximum=np.maximum,
    dot=lambda x, y: np.einsum("snh,nh->ns", x, y),
    constant=lambda array, like: array,
)
