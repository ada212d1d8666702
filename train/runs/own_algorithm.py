"""What a user's algorithm declares: its options, and whether it can be resumed.

Its options are the keyword parameters that follow `run`. An algorithm that has none takes any
option, and finds it in `run.options`.
"""

import copy
import inspect
import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias, TypeVar

import tomli_w

from golf_env.support import BadValue, brief, suggestion
from golf_train.config import Config

Algorithm: TypeAlias = Callable[..., object]
Learn = TypeVar("Learn", bound=Algorithm)

_RESUMABLE = "golf_resumable"  # the attribute that `resumable` sets
_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


def resumable(learn: Learn) -> Learn:
    """Declare that an algorithm hands everything that outlasts a rollout to `run.keep`.

    Only then is its run resumed, as any other state would begin again.
    """
    setattr(learn.__func__ if inspect.ismethod(learn) else learn, _RESUMABLE, True)
    return learn


def is_resumable(learn: Algorithm) -> bool:
    """Tell whether `resumable` marks a function, the one in a `partial`, or a `__call__`."""
    inner = learn.func if isinstance(learn, partial) else type(learn).__call__
    return hasattr(learn, _RESUMABLE) or hasattr(inner, _RESUMABLE)


def with_options(config: Config, learn: Algorithm, saved: Config | None = None) -> Config:
    """Check a config's options against an algorithm's parameters, and fill in their defaults.

    Args:
        saved: The config of the run that is resumed. An option that is left out keeps its value
            there, whatever its default is now.
    """
    defaults = _storable(_defaults(learn))
    if saved is None:
        options = defaults | config.options
    else:
        options = saved.options | config.options
        for name in defaults.keys() - saved.options.keys():  # The algorithm has gained these.
            if options.get(name) == defaults[name]:
                del options[name]
    _check_options(config.algorithm, learn, options)
    return config.model_copy(update={"options": options})


def all_options(config: Config, learn: Algorithm) -> dict[str, Any]:
    """Return the value of every option. One at its default is that very object, such as a tuple."""
    defaults = _defaults(learn)
    as_stored = _storable(defaults)
    given = {name: x for name, x in config.options.items() if x != as_stored.get(name)}
    return defaults | copy.deepcopy(given)


def keywords_for(learn: Algorithm, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that an algorithm is called with."""
    return dict(options) if _parameters(learn) else {}


def _check_options(name: str, learn: Algorithm, options: Mapping[str, Any]) -> None:
    parameters = _parameters(learn)
    named = [parameter.name for parameter in parameters if parameter.kind in _NAMED]
    takes_any = not parameters or parameters[-1].kind is inspect.Parameter.VAR_KEYWORD
    unknown = [key for key in options if key not in named]
    if unknown and not takes_any:
        raise BadValue(
            f"the algorithm {name} has no option {brief(unknown[0])}, as that is none of its "
            f"keyword parameters; {suggestion(unknown[0], named)}"
        )
    missing = [key for key in named if key not in options and key not in _defaults(learn)]
    if missing:
        raise BadValue(
            f"the algorithm {name} needs the option {missing[0]!r}; "
            f"add --set options.{missing[0]}=VALUE, or give that parameter a default"
        )


def _parameters(learn: Algorithm) -> list[inspect.Parameter]:
    """Return the parameters after `run` that a keyword can fill, with any `**options` last."""
    after_run = list(inspect.signature(learn).parameters.values())[1:]
    return [x for x in after_run if x.kind in (*_NAMED, inspect.Parameter.VAR_KEYWORD)]


def _defaults(learn: Algorithm) -> dict[str, Any]:
    return {x.name: x.default for x in _parameters(learn) if x.default is not x.empty}


def _storable(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values that a config can hold, as it holds them. TOML has no `None`, for one."""
    stored = {}
    for name, value in values.items():
        try:
            plain = json.loads(json.dumps(value, allow_nan=False))
            tomli_w.dumps({name: plain})
        except (TypeError, ValueError):
            continue
        stored[name] = plain
    return stored
