"""Describes public names, and finds what a description had that they have lost."""

import inspect

_ONLY, _EITHER = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD


def parameters(function):
    """Write a signature as in `a b=? * c=? **`, where `=?` marks what can be left out."""
    words = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind == parameter.VAR_KEYWORD:
            words.append("**")
        elif parameter.kind == parameter.VAR_POSITIONAL:
            words.append("*")
        else:
            if parameter.kind == parameter.KEYWORD_ONLY and "*" not in words:
                words.append("*")
            words.append(parameter.name + "=?" * (parameter.default is not parameter.empty))
    return " ".join(words)


def losses(function, released):
    """Name the ways in which a call that fitted the released signature could now fail."""
    if hasattr(function, "model_rebuild"):  # A pydantic model may not have its signature yet.
        function.model_rebuild()
    now = inspect.signature(function).parameters
    by_place = [name for name, parameter in now.items() if parameter.kind in (_ONLY, _EITHER)]
    words = [word for word in released.split() if word != "**"]
    places = words.index("*") if "*" in words else len(words)
    names = {word.removesuffix("=?"): word.endswith("=?") for word in words if word != "*"}
    for place, name in enumerate(names):
        if name not in now or now[name].kind == _ONLY:
            yield f"{name} is gone"
        elif place < places and by_place[place : place + 1] != [name]:
            yield f"{name} is no longer argument {place + 1}"
    for word in parameters(function).split():
        if word.isidentifier() and names.get(word, True):
            yield f"{word} is now required"


def assert_keeps(owner, released):
    """Check a module, a class or an object against the description of its members."""
    lost = []
    for name, signature in released.items():
        try:
            member = getattr(owner, name)
        except AttributeError:
            lost.append(f"{name} is gone")
            continue
        if signature is not None:
            lost += [f"{name}: {loss}" for loss in losses(member, signature)]
    assert not lost, lost
