"""What an algorithm keeps across saves, as plain bytes and an outline in JSON. No pickles."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from golf_agents.models import MAX_CHECKPOINT_BYTES
from golf_env.support import Array, BadType, BadValue, brief

_OUTLINE = "outline"
_MOST_BYTES = MAX_CHECKPOINT_BYTES * 3 // 4  # The weights and the tables need room too.


class Kept:
    """Things by their names, and the arrays of the last save."""

    def __init__(self, saved: Mapping[str, Array], device: str) -> None:
        self._things: dict[str, Any] = {}
        self._saved, self._device = dict(saved), device

    def add(self, name: str, thing: Any) -> None:
        """Keep a thing from now on, and give it the state that it was saved with."""
        if not isinstance(name, str) or not name.isidentifier():
            raise BadValue(f"keep needs a name such as 'optimizer', not {brief(name)}")
        if name in self._things:
            raise BadValue(f"something else is already kept as {name!r}")
        stateful = hasattr(thing, "state_dict") and hasattr(thing, "load_state_dict")
        if not (stateful or isinstance(thing, dict | np.random.Generator)):
            raise BadType(
                f"cannot keep {name!r}, which is {brief(thing)}: give something with state_dict "
                "and load_state_dict, a NumPy Generator, or a dict of tensors and numbers"
            )
        self._things[name] = thing
        try:
            self.arrays()
        except (BadType, BadValue):
            del self._things[name]
            raise
        self._restore(name)

    def restore(self) -> None:
        """Give all things their saved state again, which the rest of a set-up may have changed."""
        for name in self._things:
            self._restore(name)

    def arrays(self) -> dict[str, Array]:
        """Return all that is to be saved. What has not been asked for yet stays as it was."""
        arrays = {k: x for k, x in self._saved.items() if k.partition("/")[0] not in self._things}
        for name, thing in self._things.items():
            state = thing.bit_generator.state if isinstance(thing, np.random.Generator) else thing
            parts: list[Array] = []
            outline = _outline(getattr(state, "state_dict", lambda x=state: x)(), parts, name)
            arrays[f"{name}/{_OUTLINE}"] = np.frombuffer(json.dumps(outline).encode(), np.uint8)
            arrays |= {f"{name}/{number}": part for number, part in enumerate(parts)}
        if (size := sum(array.nbytes for array in arrays.values())) > _MOST_BYTES:
            raise BadValue(f"cannot keep {size:,} bytes, as the limit is {_MOST_BYTES:,}")
        return arrays

    def _restore(self, name: str) -> None:
        if (outline := self._saved.get(f"{name}/{_OUTLINE}")) is None:
            return
        thing, state = self._things[name], self._build(json.loads(outline.tobytes()), name)
        if isinstance(thing, np.random.Generator):
            thing.bit_generator.state = state
        elif hasattr(thing, "state_dict"):
            thing.load_state_dict(state)
        else:
            _overwrite(thing, state)

    def _build(self, outline: Any, name: str) -> Any:
        match outline:
            case ["dict", *pairs]:
                return {self._build(key, name): self._build(x, name) for key, x in pairs}
            case ["list" | "tuple" as kind, *items]:
                return (list if kind == "list" else tuple)(self._build(x, name) for x in items)
            case ["tensor", number, kind, shape, on_cpu]:
                tensor = torch.empty(shape, dtype=getattr(torch, kind))
                _bytes_of(tensor)[:] = self._saved[f"{name}/{number}"]
                return tensor if on_cpu else tensor.to(self._device)
            case ["array", number, kind, shape, is_scalar]:
                array = self._saved[f"{name}/{number}"].view(kind).reshape(shape).copy()
                return array[()] if is_scalar else array
        return outline


def _bytes_of(tensor: torch.Tensor) -> Array:
    return tensor.reshape(-1).contiguous().view(torch.uint8).numpy()


def _outline(state: Any, parts: list[Array], place: str) -> Any:
    """Describe nested values in JSON's terms, and add the bytes of each array to `parts`."""
    if isinstance(state, torch.Tensor) and state.layout == torch.strided:
        parts.append(_bytes_of(state.detach().cpu()))
        kind = str(state.dtype).removeprefix("torch.")
        return ["tensor", len(parts) - 1, kind, list(state.shape), state.is_cpu]
    if isinstance(state, np.ndarray | np.generic) and state.dtype.kind in "biufc":
        parts.append(np.ravel(state).view(np.uint8))
        return ["array", len(parts) - 1, state.dtype.str, state.shape, np.isscalar(state)]
    if isinstance(state, dict):
        pairs = ((key, x, f"{place}[{brief(key)}]") for key, x in state.items())
        return ["dict", *([_outline(k, parts, at), _outline(x, parts, at)] for k, x, at in pairs)]
    if type(state) in (list, tuple):
        items = (_outline(x, parts, f"{place}[{n}]") for n, x in enumerate(state))
        return [type(state).__name__, *items]
    if state is None or type(state) in (bool, int, float, str):
        return state
    raise BadType(
        f"cannot keep {place}, which is {brief(state)}: a save holds no pickle, but only tensors, "
        "arrays, numbers and texts, in dicts, lists and tuples"
    )


def _layout(thing: Any) -> tuple[Any, Any]:
    return getattr(thing, "dtype", None), getattr(thing, "shape", None)


def _overwrite(old: Any, new: Any) -> Any:
    """Return `old` with the contents of `new` if it can take them, so that aliases follow."""
    if isinstance(old, dict) and isinstance(new, dict):
        fresh = {key: _overwrite(old.get(key), value) for key, value in new.items()}
        old.clear()
        dict.update(old, fresh)
    elif isinstance(old, list | tuple) and type(old) is type(new):
        items = map(_overwrite, [*old, *[None] * len(new)], new)
        if isinstance(old, tuple):
            return tuple(items)
        old[:] = items
    elif isinstance(old, torch.Tensor | np.ndarray) and _layout(old) == _layout(new):
        with torch.no_grad():
            old[...] = new
    else:
        return new
    return old
