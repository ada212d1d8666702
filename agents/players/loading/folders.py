"""Keeps the modules of agents in different folders apart.

Python has one module of each name in a process, so two folders that both have a `strategy.py`
cannot be imported into it. Our process takes the agents of one folder, and the others get hosts.
"""

import os
import pkgutil
import sys
from importlib.util import find_spec
from pathlib import Path

# The folder whose agents have been imported into this process, once there is one.
imported_folders: set[str] = set()


def can_import_here(folder: str) -> bool:
    """Tell whether an agent from a folder would get its own modules here, and only those."""
    if imported_folders:
        return folder in imported_folders
    names = (module.name for module in pkgutil.iter_modules([folder]))
    return not any(_is_taken(name, folder) for name in names)


def shared_import_path() -> list[str]:
    """Return where this process looks for modules, without any agent's folder."""
    return [
        os.path.abspath(place)
        for place in sys.path
        if os.path.realpath(place) not in imported_folders
    ]


def _is_taken(name: str, folder: str) -> bool:
    """Tell whether a name stands for a module from elsewhere, apart from Python's own."""
    if name in sys.stdlib_module_names or name == "__main__" or not name.isidentifier():
        return False
    if name in sys.modules:
        origin = getattr(sys.modules[name], "__file__", None)
    else:
        origin = spec.origin if (spec := find_spec(name)) else None
    return origin is not None and not Path(origin).parent.resolve().is_relative_to(folder)
