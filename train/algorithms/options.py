"""A config's `[options]`, which know whether they have been read."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from golf_env.support import brief


class Options(Mapping[str, Any]):
    """A mapping that cannot be changed. `unread` has the keys whose values nobody has taken."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values, self.unread = copy.deepcopy(dict(values)), set(values)

    def __getitem__(self, key: str) -> Any:
        if key not in self._values:
            raise KeyError(f"[options] has no {brief(key)}, but only {list(self._values)}")
        self.unread.discard(key)
        return self._values[key]

    def __contains__(self, key: object) -> bool:
        return key in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)
