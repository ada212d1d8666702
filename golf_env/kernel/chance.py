"""Random numbers: SplitMix64 streams, whose whole state is one word in the table's state."""

import numpy as np

from golf_env.kernel.jit import compiled, inlined
from golf_env.kernel.state import Array, Struct

Word = np.uint64

# A game has a stream for each round, numbered from 0, and these two.
DEALER_STREAM, SUBSTITUTE_STREAM = 1 << 32, 2 << 32

_STRIDE = Word(0x9E3779B97F4A7C15)


@inlined
def _mix(word: Word) -> Word:
    word = (word ^ (word >> Word(30))) * Word(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> Word(27))) * Word(0x94D049BB133111EB)
    return word ^ (word >> Word(31))


@compiled
def open_stream(hidden: Struct, number: int) -> Word:
    """Hash the seed, the table, the game and a stream's number into that stream's first state."""
    word = _mix(hidden.seed + _STRIDE)
    word = _mix((word ^ hidden.stream) + _STRIDE)
    word = _mix((word ^ hidden.game) + _STRIDE)
    return _mix((word ^ Word(number)) + _STRIDE)


@inlined
def below(stream: Word, limit: int) -> tuple[Word, np.int64]:
    """Return the stream's next state and a draw from `range(limit)`, for a limit up to 2,048."""
    stream = stream + _STRIDE
    return stream, np.int64(((_mix(stream) >> Word(11)) * Word(limit)) >> Word(53))


@compiled
def shuffle(stream: Word, cards: Array, start: int, stop: int) -> Word:
    """Shuffle `cards[start:stop]` in place, and return the stream's next state."""
    for last in range(stop - 1, start, -1):
        stream, offset = below(stream, last - start + 1)
        cards[last], cards[start + offset] = cards[start + offset], cards[last]
    return stream
