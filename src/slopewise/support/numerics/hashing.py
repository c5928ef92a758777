"""Hashes of whole columns, which are the same on every machine and in every part of the data."""

import hashlib
from collections.abc import Iterable

import numpy as np

from slopewise.support.arrays import Array


def mixed(numbers: Array, seed: int = 0) -> Array:
    """64 bits for each whole number, as if at random."""
    bits = numbers.astype(np.uint64) + np.uint64((seed + 1) * 0x2545F4914F6CDD1D % 2**64)
    for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        bits *= np.uint64(factor)
        bits ^= bits >> np.uint64(31)
    return bits


def scatter(numbers: Array, parts: int, seed: int) -> Array:
    """One of so many parts for each number."""
    return (mixed(numbers, seed) % np.uint64(parts)).astype(np.int32)


def of_floats(values: Array) -> Array:
    bits = (np.asarray(values, np.float64) + 0.0).view(np.uint64)
    return mixed(bits ^ (bits >> np.uint64(32)))


def of_texts(texts: Iterable[str]) -> Array:
    digests = (hashlib.blake2b(x.encode(errors="replace"), digest_size=8).digest() for x in texts)
    return np.frombuffer(b"".join(digests), np.int64)
