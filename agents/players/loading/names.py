"""What a user may write for an agent, read once into a value."""

import importlib
import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Collection, Iterator
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

from golf_agents.players.processes.process import words_of
from golf_env.support import BadValue, StrPath, brief, concerning, failing_as, same_file, suggestion

# The kinds that have no prefix, such as `sb3:`, and no ending, such as `.onnx`.
BUILT_IN, ATTRIBUTE, CHECKPOINT = "a built-in name", "module:attribute", "a checkpoint's path"
PROGRAM = "exec:"

_OPTION = r"(?:vec_normalize=[^,]*|\w+=\w*)"
_ATTRIBUTE = re.compile(r"(\w+(\.\w+)*|.+\.py):\w+(\.\w+)*")
# Before a built-in name, this says that no run of that name is meant.
BUILT_IN_PREFIX = "builtin:"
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
        if is_text and text.startswith(PROGRAM):  # All the rest is its command.
            return cls(PROGRAM, text, text.removeprefix(PROGRAM))
        found = _WITH_OPTIONS.fullmatch(text) if is_text and not os.path.exists(text) else None
        text, options = (found[1], tuple(found[2].split(","))) if found else (text, ())
        prefix, ending = "".join(text.partition(":")[:2]), Path(text).suffix.lower()
        if text in built_in or prefix in kinds or prefix == BUILT_IN_PREFIX:
            if not is_text:  # Spelt so, it cannot be taken for another kind of agent.
                return cls.parse(f"./{text}", kinds, built_in)
            if prefix in kinds:
                return cls(prefix, text, text.removeprefix(prefix), options)
            return cls(BUILT_IN, text, text.removeprefix(BUILT_IN_PREFIX), options)
        dotted = is_text and _ATTRIBUTE.fullmatch(text)
        is_python_file = text.endswith(".py") and not os.path.isdir(text)
        kind = ATTRIBUTE if is_python_file or (dotted and not os.path.exists(text)) else CHECKPOINT
        return cls(ending if ending in kinds else kind, text, text, options)

    @property
    def path(self) -> Path:
        """The file or folder that it names, if it is of a kind that names one."""
        return Path(os.path.expanduser(self.source))

    @property
    def module(self) -> str:
        """The Python file or the module of an agent that is imported."""
        return self.source if self.source.endswith(".py") else self.source.rpartition(":")[0]

    def own_folder(self) -> str | None:
        """Return the user's folder that it is imported from. An installed module has none."""
        if self.kind != ATTRIBUTE or self.module == "__main__":
            return None
        if self.module.endswith(".py"):
            return os.path.realpath(Path(os.path.expanduser(self.module)).parent)
        is_here = PathFinder.find_spec(self.module.partition(".")[0], [os.getcwd()])
        return os.path.realpath(os.getcwd()) if is_here else None

    def is_imported(self) -> bool:
        """Tell whether it is in a module of the current folder that has been imported already."""
        file = getattr(sys.modules.get(self.module), "__file__", None)
        return file is not None and any(same_file(file, own) for own in self.files())

    def at(self, path: StrPath) -> str:
        """Write an agent of the same kind and options at another path."""
        prefix = self.text.removesuffix(self.source)
        return ":".join(filter(None, [prefix + os.fspath(path), ",".join(self.options)]))

    def files(self) -> list[Path]:
        """Return the files and folders that loading it reads. Nothing is imported."""
        if self.kind == BUILT_IN:
            return list((Path(__file__).parents[2] / "weights").iterdir())
        if self.kind == ATTRIBUTE:
            if self.module.endswith(".py"):
                return [Path(os.path.expanduser(self.module))]
            return list(_module_files(self.module))
        if self.kind == PROGRAM:
            with concerning(brief(self.text)):
                return [Path(word) for word in words_of(self.source) if os.path.isfile(word)]
        # SB3 lets a model's name go without its ending, and an option may name a file too.
        others = [f"{self.source}.zip"] if self.kind == "sb3:" else []
        others += [option.partition("=")[2] for option in self.options]
        with concerning(brief(self.text)):
            paths = [os.path.expanduser(path) for path in (self.source, *others)]
        return [Path(path) for path in paths if os.path.exists(path)]


def import_agent(spec: str) -> Any:
    """Import what a name stands for. A bare file stands for its only class with `act`, or `act`."""
    if not spec.endswith(".py"):
        return import_attribute(spec)
    name = _module_of_file(spec, Path(os.path.expanduser(spec)))
    with failing_as(f"{spec}: cannot import {name}:"):
        module = importlib.import_module(name)
    classes = {kind: key for key, kind in vars(module).items() if _is_agent_class(kind)}
    own = [kind for kind in classes if kind.__module__ == name]
    if not own and callable(getattr(module, "act", None)):
        return module.act
    if len(found := own or list(classes)) == 1:
        return found[0]
    if not found:
        raise BadValue(
            f"{spec} has no class with act(view) and no function act; "
            f"name the agent in it, as in {spec}:MyAgent"
        )
    names = [classes[kind] for kind in found]
    raise BadValue(
        f"{spec} has several classes with act, {', '.join(names)}; "
        f"name the agent in it, as in {spec}:{names[-1]}"
    )


def _is_agent_class(thing: object) -> TypeGuard[type]:
    if not inspect.isclass(thing) or thing.__module__.partition(".")[0] == "golf_agents":
        return False
    return callable(getattr(thing, "act", None)) and not inspect.isabstract(thing)


def import_attribute(spec: str) -> Any:
    """Import what `module:attribute` or `path/file.py:attribute` names.

    A module is looked for among the installed packages, and then in the current folder.
    """
    source, _, attribute = spec.rpartition(":")
    if source.endswith(".py"):
        module = _module_of_file(spec, Path(os.path.expanduser(source)))
    else:
        module = source
        _look_in(os.getcwd())
    with failing_as(f"{spec}: cannot import {module}:"):
        pkgutil.resolve_name(f"{module}:")
    try:
        return pkgutil.resolve_name(f"{module}:{attribute}")
    except AttributeError as error:
        hint = suggestion(str(error.name), [name for name in dir(error.obj) if name[0] != "_"])
        raise BadValue(f"{spec}: there is no {error.name!r} in {module}; {hint}") from None
    except ValueError:
        raise BadValue(f"{spec}: {attribute!r} is no Python name") from None


def _look_in(folder: str) -> None:
    """Let modules be imported from a folder. It comes last, so it shadows no installed package."""
    if folder not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()


def check_file(spec: str, file: Path) -> None:
    """Raise unless the Python file that a name begins with is there."""
    if not file.is_file():
        raise BadValue(f"{spec}: there is no file {str(file)!r}")


def _module_of_file(spec: str, file: Path) -> str:
    """Return the name under which this very file is imported, here and in worker processes."""
    check_file(spec, file)
    if not file.stem.isidentifier():
        raise BadValue(f"{spec}: {file.stem!r} cannot be the name of a module; rename the file")
    _look_in(os.path.abspath(file.parent))
    with failing_as(f"{spec}: cannot import {file.stem}:"):
        found = find_spec(file.stem)
    origin = found.origin if found else None
    if origin is None or Path(origin).resolve() != file.resolve():
        raise BadValue(
            f"{spec}: the module name {file.stem} already stands for {origin or 'a folder'}; "
            "rename the file"
        )
    return file.stem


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
