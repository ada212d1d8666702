"""Finds the user's own source files, and keeps a copy of them in a run's folder.

They are the files that define the algorithm, the network and the potential, and all that these
reach by import statements, except for the standard library, installed packages and this project.
Of code that has no file, as in a notebook, only the function's own definition can be kept.
"""

import ast
import hashlib
import importlib.util
import inspect
import sys
import sysconfig
import textwrap
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from golf_agents.run_folders import (
    MAX_SOURCE_BYTES,
    MAX_SOURCE_FILES,
    Sources,
    read_sources,
    source_copies,
    source_difference,
    source_path,
    syntax_tree,
)
from golf_env.support import write_atomically

_PROJECT = ("golf_env", "golf_agents", "golf_train", "golf_cli", "golf_configs")
_SCRIPT = ("__main__", "__mp_main__")  # as its own process calls it, and as a worker does


class _File(NamedTuple):
    module: str
    path: Path

    @property
    def package(self) -> str:
        """The package from which its relative imports start."""
        return self.module if self.path.stem == "__init__" else self.module.rpartition(".")[0]

    @property
    def name(self) -> str:
        """Its path in a copy."""
        return Path(*self.package.split("."), self.path.name).as_posix()


class _Reading(NamedTuple):
    loaded: object  # the module's spec, which is new with each import or reload
    source: bytes


# Python runs a module as it was when it was imported, whatever has become of its file since.
_FIRST_READINGS: dict[Path, _Reading] = {}


def own_sources(code: Mapping[str, Any]) -> Sources:
    """Return the source files behind functions and classes, whose keys are their `module:name`.

    One hash stands for all files beyond the limits, so that an edit of those shows too.
    """
    sources: dict[str, bytes] = {}
    waiting: deque[_File] = deque()
    for name, thing in code.items():
        main, *held = _parts(thing)
        if file := _defining_file(main):
            waiting.append(file)
        elif definition := _definition(main):
            sources[f"definition_of_{main.__name__.strip('<>')}.py"] = definition
            waiting += _imported_files(definition, "")
        # A name may lead to an object that one file has made from another's class or function.
        for module in (name.partition(":")[0].removesuffix(".py"), *map(_module_of, held)):
            if (file := _file_of(module)) and not _is_installed(file.path):
                waiting.append(file)

    size = sum(map(len, sources.values()))
    seen, left_out = set[str](), dict[str, str]()
    while waiting:
        file = waiting.popleft()
        if file.name in seen or file.module.partition(".")[0] in _PROJECT:
            continue
        seen.add(file.name)
        source = _read(file)
        if len(sources) >= MAX_SOURCE_FILES or size + len(source) > MAX_SOURCE_BYTES:
            left_out[file.name] = hashlib.sha256(source).hexdigest()
        else:
            sources[file.name] = source
            size += len(source)
        waiting += _imported_files(source, file.package)
        if file.package:
            waiting += _files_along(file.package)
    if left_out:
        digest = hashlib.sha256(str(sorted(left_out.items())).encode()).hexdigest()
        sources["files_beyond_the_limit.py"] = f'SHA256 = "{digest}"\n'.encode()
    return sources


def has_source_file(thing: Any) -> bool:
    """Tell whether a function or a class comes from a file, and not from a notebook or a prompt."""
    return _defining_file(_parts(thing)[0]) is not None


def keep_sources(folder: Path, steps: int, sources: Sources) -> None:
    """Copy the files that train a run from these steps on, unless its last copy has that code."""
    copies = source_copies(folder)
    for later in [start for start in copies if start >= steps]:  # No save came of those.
        for path in list(copies.pop(later).rglob("*.py")):
            path.unlink()
    if copies and not source_difference(read_sources(copies[max(copies)]), sources):
        return
    for name, source in sources.items():
        path = source_path(folder, steps) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, source)


def _parts(thing: Any) -> list[Any]:
    """Return a function or a class, or those that a `partial` is made of."""
    if not isinstance(thing, partial):
        return [thing]
    held = [thing.func, *thing.args, *thing.keywords.values()]
    return [part for item in held if callable(item) for part in _parts(item)]


def _module_of(thing: Any) -> str:
    return getattr(thing, "__module__", None) or ""


def _defining_file(thing: Any) -> _File | None:
    """Return the file of a thing's module, or of a function that `runpy` has run from a path."""
    file = _file_of(_module_of(thing))
    if file is None and inspect.isfunction(thing):
        path = Path(inspect.getfile(inspect.unwrap(thing)))
        if path.suffix == ".py" and path.is_file():
            return _File(path.stem, path)
    return file


def _file_of(module: str) -> _File | None:
    """Return the source file of a module that has been imported."""
    loaded = sys.modules.get(module)
    path = Path(getattr(loaded, "__file__", None) or "")
    if path.suffix != ".py" or not path.is_file():
        return None
    if module not in _SCRIPT:
        return _File(module, path)
    if _is_installed(path):  # It is the program that runs the user's code, such as a Ray worker.
        return None
    spec = getattr(loaded, "__spec__", None)  # `python -m` gives it one.
    return _File(spec.name if spec else module, path)


def _definition(function: Any) -> bytes | None:
    with suppress(OSError, TypeError):
        return textwrap.dedent(inspect.getsource(function)).encode()
    return None


def _read(file: _File) -> bytes:
    """Return a file as it was when this process first trained with the module that it has now."""
    module = sys.modules.get(file.module)
    loaded = getattr(module, "__spec__", None) or module
    first = _FIRST_READINGS.get(file.path)
    if loaded is None or first is None or first.loaded is not loaded:
        first = _FIRST_READINGS[file.path] = _Reading(loaded, file.path.read_bytes())
    return first.source


def _imported_files(source: bytes, package: str) -> Iterator[_File]:
    """Yield the user's files that the import statements in a file name, wherever they stand."""
    tree = syntax_tree(source)
    for node in ast.walk(tree) if tree else ():
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _files_along(alias.name)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # The import is relative, and the file is in no package.
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                for alias in node.names:
                    yield from _files_along(f"{base}.{alias.name}")


def _files_along(module: str) -> Iterator[_File]:
    """Yield the user's files that importing `a.b.c` would run, without importing anything."""
    name, *rest = module.split(".")
    spec: ModuleSpec | None = None
    with suppress(ValueError):  # A module that was made in memory has no spec.
        spec = importlib.util.find_spec(name)
    while spec is not None:
        if spec.origin and spec.origin.endswith(".py"):
            if _is_installed(path := Path(spec.origin)) or not path.is_file():
                return
            yield _File(name, path)
        if not rest or not spec.submodule_search_locations:
            return
        name += f".{rest[0]}"
        spec = PathFinder.find_spec(rest.pop(0), list(spec.submodule_search_locations))


def _is_installed(path: Path) -> bool:
    in_packages = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return in_packages or path.is_relative_to(sysconfig.get_path("stdlib"))
