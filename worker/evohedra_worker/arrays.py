"""Array types, their passage into and out of messages, and small functions that numpy lacks."""

import base64
import math
import zlib
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from evohedra_schemas.base import Array

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Keys = NDArray[np.uint64]
Rng = np.random.Generator
Shape = int | tuple[int, ...]


class Draws(Protocol):
    """What operators that draw for each row need: an `Rng`, or `genetic.streams.Streams`."""

    def random(self, size: Shape) -> Floats: ...

    def standard_normal(self, size: Shape) -> Floats: ...

    def uniform(self, low: float, high: float, size: Shape) -> Floats: ...


def pack(array: NDArray[Any], single_precision: bool = False) -> Array:
    """The array as part of a message. The fastest compression already removes most zeros."""
    dtype = "<f4" if single_precision else f"<{array.dtype.kind}8"
    data = base64.b64encode(zlib.compress(array.astype(dtype).tobytes(), 1)).decode()
    return Array.model_validate({"dtype": dtype, "shape": array.shape, "data": data})


def unpack(array: Array) -> NDArray[Any]:
    # No more is inflated than the shape holds, since an array may come from outside.
    size = math.prod(array.shape) * np.dtype(array.dtype).itemsize
    raw = zlib.decompressobj().decompress(base64.b64decode(array.data), size + 1)
    return np.frombuffer(raw, array.dtype).reshape(array.shape).astype(f"{array.dtype[1]}8")


def distinct_rows(rows: NDArray[Any]) -> tuple[Ints, Ints]:
    """Where each distinct row first stands, and for every row which of those it is."""
    seen: dict[bytes, int] = {}
    rows = rows + 0  # Turns -0.0 into 0.0, whose bytes differ.
    group = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in rows], np.int64)
    return np.unique(group, return_index=True)[1], group


def descending(values: Floats) -> Ints:
    """The order from best to worst. Ties keep their places, so that a run repeats."""
    return np.argsort(-values, kind="stable")


def rank_within(group: Ints, values: Floats) -> Ints:
    """For each row, how many rows of its group come before it, best first."""
    order = np.lexsort((-values, group))
    rank = np.empty(len(group), np.int64)
    rank[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return rank


def preferring(eligible: Bools, preferred: Bools) -> Bools:
    """The eligible that are preferred, or all the eligible if none of them is."""
    both = eligible & preferred
    return both if both.any() else eligible


def row_blocks(rows: int, size: int) -> list[slice]:
    """Slices that cover the rows, `size` at a time. A size of 0 counts as 1."""
    size = max(size, 1)
    return [slice(first, first + size) for first in range(0, rows, size)]


def squared_distances(a: Floats, b: Floats) -> Floats:
    """(n, m), between the rows of a (n, d) and b (m, d). One matrix product beats `cdist`."""
    squares: Floats = with_norms(a) @ distance_factor(b)
    return squares.clip(min=0, out=squares)


def distance_factor(b: Floats) -> Floats:
    """(d + 2, m). With a row's values, its squared norm and a 1, it gives the distances to b."""
    factor = np.ones((b.shape[1] + 2, len(b)), b.dtype)
    factor[:-2] = -2 * b.T
    factor[-1] = np.einsum("ij,ij->i", b, b)
    return factor


def with_norms(a: Floats) -> Floats:
    """(n, d + 2): each row's values, its squared norm and a 1."""
    extended = np.ones((len(a), a.shape[1] + 2), a.dtype)
    extended[:, :-2] = a
    extended[:, -2] = np.einsum("ij,ij->i", a, a)
    return extended


def log_uniform(limits: tuple[float, float], shape: tuple[int, ...], rng: Draws) -> Floats:
    return np.exp(rng.uniform(math.log(limits[0]), math.log(limits[1]), shape))


class Uncorrelated(np.random.Generator):
    """Its standard normals (s, m) have a covariance of exactly the identity, if s exceeds m.

    They are columns of the cosine transform, so only sums of many are normal.
    """

    def standard_normal(self, size: tuple[int, int]) -> Floats:  # type: ignore[override]
        count, columns = size
        frequencies = 1 + self.permutation(count - 1)[:columns]
        steps = np.outer(2 * self.permutation(count) + 1, frequencies) % (4 * count)
        cosines = np.sqrt(2) * np.cos(np.pi * np.arange(4 * count) / (2 * count))
        return np.asarray(cosines[steps] * self.choice([-1, 1], columns))
