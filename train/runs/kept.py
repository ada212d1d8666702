"""What an algorithm keeps across saves, as plain bytes and an outline in JSON. No pickles."""

import json
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch

from golf_agents.models import MAX_CHECKPOINT_BYTES
from golf_env.support import Array, BadType, BadValue, brief
from golf_train.optimizers import load_optimizer
from golf_train.rollouts.rollout import Rollout

_OUTLINE = "outline"
_MOST_BYTES = MAX_CHECKPOINT_BYTES * 3 // 4  # The weights and the tables need room too.
# The kinds of dict that a save can make anew, and the defaults that a `defaultdict` may have.
_DICTS: dict[str, type[dict[Any, Any]]] = {k.__name__: k for k in (dict, Counter, OrderedDict)}
_FACTORIES = {kind.__name__: kind for kind in (int, float, list, dict)}


class Kept:
    """Things by their names, and the arrays of the last save."""

    def __init__(self, saved: Mapping[str, Array], device: str) -> None:
        self._things: dict[str, Any] = {}
        self._saved, self._device = dict(saved), device
        # Dicts of other kinds that the algorithm's set-up has made, and so will make on resuming.
        self._from_set_up: list[dict[Any, Any]] = []

    def add(self, name: str, thing: Any) -> None:
        """Keep a thing from now on, and give it the state that it was saved with."""
        if not isinstance(name, str) or not name.isidentifier():
            raise BadValue(f"keep needs a name such as 'optimizer', not {brief(name)}")
        if name in self._things:
            raise BadValue(f"something else is already kept as {name!r}")
        stateful = hasattr(thing, "state_dict") and hasattr(thing, "load_state_dict")
        if not (stateful or isinstance(thing, dict | list | deque | Rollout | np.random.Generator)):
            raise BadType(
                f"cannot keep {name!r}, which is {brief(thing)}: give something with state_dict "
                "and load_state_dict, a NumPy Generator, a rollout, or a dict, list or deque"
            )
        self._things[name] = thing
        self._from_set_up += _dicts_in(_state_of(thing))
        try:
            self.arrays()
        except (BadType, BadValue):
            del self._things[name]
            raise
        self._restore(name)

    def restore(self) -> None:
        """Give all things their saved state again, which the rest of a set-up may have changed."""
        for name, thing in self._things.items():
            self._from_set_up += _dicts_in(_state_of(thing))
            self._restore(name)

    def never_saved(self) -> list[str]:
        """Name the things that are kept now, and that the last save lacks."""
        return [name for name in self._things if f"{name}/{_OUTLINE}" not in self._saved]

    def arrays(self) -> dict[str, Array]:
        """Return all that is to be saved. What has not been asked for yet stays as it was."""
        arrays = {k: x for k, x in self._saved.items() if k.partition("/")[0] not in self._things}
        for name, thing in self._things.items():
            parts: list[Array] = []
            outline = self._outline(_state_of(thing), parts, name)
            arrays[f"{name}/{_OUTLINE}"] = np.frombuffer(json.dumps(outline).encode(), np.uint8)
            arrays |= {f"{name}/{number}": part for number, part in enumerate(parts)}
        if (size := sum(array.nbytes for array in arrays.values())) > _MOST_BYTES:
            raise BadValue(f"cannot keep {size:,} bytes, as the limit is {_MOST_BYTES:,}")
        return arrays

    def _restore(self, name: str) -> None:
        if (outline := self._saved.get(f"{name}/{_OUTLINE}")) is None:
            return
        thing, state = self._things[name], self._build(json.loads(outline.tobytes()), name)
        if isinstance(thing, Rollout):
            vars(thing).update(vars(state))
        elif isinstance(thing, np.random.Generator):
            thing.bit_generator.state = state
        elif isinstance(thing, torch.optim.Optimizer):
            load_optimizer(thing, state)
        elif hasattr(thing, "state_dict"):
            thing.load_state_dict(state)
        else:
            _overwrite(thing, state, set())

    def _build(self, outline: Any, name: str) -> Any:
        match outline:
            case ["defaultdict", factory, *pairs]:
                return defaultdict(_FACTORIES[factory], self._build(["dict", *pairs], name))
            case ["dict" | "Counter" | "OrderedDict" as kind, *pairs]:
                items = {self._build(key, name): self._build(x, name) for key, x in pairs}
                return _DICTS[kind](items)
            case ["list" | "tuple" as kind, *entries]:
                return (list if kind == "list" else tuple)(self._build(x, name) for x in entries)
            case ["deque", longest, *entries]:
                return deque((self._build(x, name) for x in entries), longest)
            case ["rollout", fields]:
                return Rollout(**self._build(fields, name))
            case ["tensor", number, kind, shape, on_cpu]:
                tensor = torch.empty(shape, dtype=getattr(torch, kind))
                bytes_of(tensor)[:] = self._saved[f"{name}/{number}"]
                return tensor if on_cpu else tensor.to(self._device)
            case ["array", number, kind, shape, is_scalar]:
                array = self._saved[f"{name}/{number}"].view(kind).reshape(shape).copy()
                return array[()] if is_scalar else array
        return outline

    def _outline(self, state: Any, parts: list[Array], place: str) -> Any:
        """Describe nested values in JSON's terms, and add the bytes of each array to `parts`."""
        if isinstance(state, torch.Tensor) and state.layout == torch.strided:
            parts.append(bytes_of(state.detach().cpu()))
            kind = str(state.dtype).removeprefix("torch.")
            return ["tensor", len(parts) - 1, kind, list(state.shape), state.is_cpu]
        if isinstance(state, np.ndarray | np.generic) and state.dtype.kind in "biufc":
            parts.append(np.ravel(state).view(np.uint8))
            return ["array", len(parts) - 1, state.dtype.str, state.shape, np.isscalar(state)]
        if isinstance(state, dict):
            outline: list[Any] = self._kind_of(state, place)
            for key, value in state.items():
                inside = f"{place}[{brief(key)}]"
                outline.append([self._outline(part, parts, inside) for part in (key, value)])
            return outline
        if isinstance(state, Rollout):
            return ["rollout", self._outline(vars(state), parts, place)]
        if type(state) in (list, tuple, deque):
            items = (self._outline(x, parts, f"{place}[{n}]") for n, x in enumerate(state))
            if isinstance(state, deque):
                return ["deque", state.maxlen, *items]
            return [type(state).__name__, *items]
        if state is None or type(state) in (bool, int, float, str):
            return state
        raise BadType(
            f"cannot keep {place}, which is {brief(state)}: a save holds no pickle, but only "
            "tensors, arrays, numbers, texts and rollouts, in dicts, lists, deques and tuples"
        )

    def _kind_of(self, mapping: Any, place: str) -> list[str]:
        """Return the first words of a dict's outline, from which its class is made anew."""
        if type(mapping) in _DICTS.values():
            return [type(mapping).__name__]
        if type(mapping) is defaultdict and mapping.default_factory in _FACTORIES.values():
            return ["defaultdict", mapping.default_factory.__name__]  # type: ignore[union-attr]
        if place in self._things or any(mapping is other for other in self._from_set_up):
            return ["dict"]  # It is filled in place.
        raise BadType(
            f"cannot keep {place}: a {type(mapping).__name__} that is made during the loop would "
            "come back as a plain dict; make it before the loop, or use a dict or a Counter"
        )


def _state_of(thing: Any) -> Any:
    if isinstance(thing, np.random.Generator):
        return thing.bit_generator.state
    return thing.state_dict() if hasattr(thing, "state_dict") else thing


def _dicts_in(thing: Any) -> Iterator[dict[Any, Any]]:
    if isinstance(thing, dict):
        if type(thing) is not dict:
            yield thing
        yield from _dicts_in(list(thing.values()))
    elif isinstance(thing, list | tuple):
        for item in thing:
            yield from _dicts_in(item)


def bytes_of(tensor: torch.Tensor) -> Array:
    """Return the bytes of a tensor on the CPU. A contiguous one shares them."""
    return tensor.reshape(-1).contiguous().view(torch.uint8).numpy()


def _layout(thing: Any) -> tuple[Any, Any]:
    return getattr(thing, "dtype", None), getattr(thing, "shape", None)


def _overwrite(old: Any, new: Any, filled: set[int]) -> Any:
    """Return `old` with the contents of `new` if it can take them, so that aliases follow.

    `filled` has the ids of the arrays that have taken contents already. One may stand in several
    places at first, as in `[zeros] * 4`, and those may have come to differ.
    """
    if id(old) in filled:
        return old if _same_contents(old, new) else new
    if isinstance(old, dict) and type(new) in (dict, type(old)):
        fresh = {key: _overwrite(old.get(key), value, filled) for key, value in new.items()}
        old.clear()
        for key, value in fresh.items():
            old[key] = value
    elif isinstance(old, deque) and isinstance(new, deque):
        old.clear()  # Its items move along, so none of them is the one that was saved in its place.
        old.extend(new)
    elif isinstance(old, list | tuple) and type(old) is type(new):
        before = [*old, *[None] * len(new)]
        items = [_overwrite(item, x, filled) for item, x in zip(before, new, strict=False)]
        if isinstance(old, tuple):
            return tuple(items)
        old[:] = items
    elif isinstance(old, torch.Tensor | np.ndarray) and _layout(old) == _layout(new):
        with torch.no_grad():
            old[...] = new
        filled.add(id(old))
    else:
        return new
    return old


def _same_contents(array: Any, other: Any) -> bool:
    return _layout(array) == _layout(other) and bool((array == other).all())
