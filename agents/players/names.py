"""What a user may write for an agent, read once into a value."""

import importlib
import os
import re
import sys
from collections.abc import Collection, Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from golf_env.support import BadValue, StrPath, brief, concerning, failing_as, suggestion

# The kinds that have no prefix, such as `sb3:`, and no ending, such as `.onnx`.
BUILT_IN, ATTRIBUTE, CHECKPOINT = "a built-in name", "module:attribute", "a checkpoint's path"

_OPTION = r"(?:vec_normalize=[^,]*|\w+=\w*)"
_WITH_OPTIONS = re.compile(rf"(.+):({_OPTION}(?:,{_OPTION})*)")


class AgentName(NamedTuple):
    """An agent as a user wrote it, such as `sb3:model.zip:sample=true`.

    Attributes:
        kind: Its prefix or ending, or one of the three kinds that have neither.
        text: All but the options, which is how results call it.
        source: That without the prefix.
        options: Each `key=value` after it.
    """

    kind: str
    text: str
    source: str
    options: tuple[str, ...] = ()

    @classmethod
    def parse(
        cls, given: StrPath, kinds: Collection[str], built_in: Collection[str]
    ) -> "AgentName":
        """Read a text, given the kinds and the built-in names. A `Path` is only ever a path."""
        text, is_text = os.fspath(given), isinstance(given, str)
        found = _WITH_OPTIONS.fullmatch(text) if is_text and not os.path.exists(text) else None
        text, options = (found[1], tuple(found[2].split(","))) if found else (text, ())
        prefix, ending = "".join(text.partition(":")[:2]), Path(text).suffix.lower()
        if text in built_in or prefix in kinds:
            if not is_text:  # Spelt so, it cannot be taken for another kind of agent.
                return cls.parse(f"./{text}", kinds, built_in)
            if prefix in kinds:
                return cls(prefix, text, text.removeprefix(prefix), options)
            return cls(BUILT_IN, text, text, options)
        dotted = is_text and re.fullmatch(r"\w+(\.\w+)*:\w+(\.\w+)*", text)
        kind = ATTRIBUTE if dotted and not os.path.exists(text) else CHECKPOINT
        return cls(ending if ending in kinds else kind, text, text, options)

    @property
    def path(self) -> Path:
        """The file or folder that it names, if it is of a kind that names one."""
        return Path(os.path.expanduser(self.source))

    def at(self, path: StrPath) -> str:
        """Write an agent of the same kind and options at another path."""
        prefix = self.text.removesuffix(self.source)
        return ":".join(filter(None, [prefix + os.fspath(path), ",".join(self.options)]))

    def files(self) -> list[Path]:
        """Return the files and folders that loading it reads. Nothing is imported."""
        if self.kind == BUILT_IN:
            return list((Path(__file__).parents[1] / "weights").iterdir())
        if self.kind == ATTRIBUTE:
            return list(_module_files(self.source.partition(":")[0]))
        # SB3 lets a model's name go without its ending, and an option may name a file too.
        others = [f"{self.source}.zip"] * (self.kind == "sb3:")
        others += [option.partition("=")[2] for option in self.options]
        with concerning(brief(self.text)):
            paths = [os.path.expanduser(path) for path in (self.source, *others)]
        return [Path(path) for path in paths if os.path.exists(path)]


def import_attribute(spec: str) -> Any:
    """Import what `module:attribute` names, from the installed packages or the current folder."""
    module, _, attributes = spec.partition(":")
    if os.getcwd() not in sys.path and "" not in sys.path:
        sys.path.append(os.getcwd())  # Last, so that it shadows no installed package.
    importlib.invalidate_caches()
    with failing_as(f"{spec}: cannot import {module}:"):
        found = importlib.import_module(module)
    for attribute in attributes.split("."):
        if not hasattr(found, attribute):
            hint = suggestion(attribute, [name for name in dir(found) if name[0] != "_"])
            raise BadValue(f"{spec}: there is no {attribute!r} in {module}; {hint}")
        found = getattr(found, attribute)
    return found


def _module_files(module: str) -> Iterator[Path]:
    places = [*sys.path, os.getcwd()]
    for part in module.split("."):
        if (spec := PathFinder.find_spec(part, places)) is None:
            return
        if spec.origin:
            yield Path(spec.origin)
            places = list(spec.submodule_search_locations or ())
        else:  # a package without `__init__.py`
            places = [os.path.join(place, part) for place in places]
