"""The base of the models that check stored data, and one-line messages for what they find."""

from collections.abc import Mapping
from typing import Any, TypeVar, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from golf_env.support.arguments import brief, int_if_whole, suggestion
from golf_env.support.errors import BadValue

Model = TypeVar("Model", bound=BaseModel)


class Schema(BaseModel):
    """An immutable model that takes no unknown key.

    It converts no value, except NumPy's scalars to Python's, and a float such as `1e6` to an int.
    """

    model_config = ConfigDict(
        strict=True, extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _read_numbers(cls, value: Any, info: ValidationInfo) -> Any:
        value = _plain(value)
        kind = cls.model_fields[str(info.field_name)].annotation
        if kind in (int, int | None):
            return int_if_whole(value)
        if kind == list[int] and isinstance(value, list):
            return [int_if_whole(_plain(item)) for item in value]
        return value

    def __setstate__(self, state: dict[Any, Any]) -> None:
        super().__setstate__(state)
        for name, field in type(self).model_fields.items():  # A newer key takes its default.
            vars(self).setdefault(name, field.get_default())


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def validated(model: type[Model], data: Any) -> Model:
    """Build a model, or raise a `ValueError` that names the first bad field."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    path = problem["loc"]
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)[1:]
    if problem["type"] == "extra_forbidden":
        hint = suggestion(path[-1], _keys_at(model, path[:-1]))
        raise BadValue(f"unknown key {brief(field)}; {hint}")
    if problem["type"] == "missing":
        raise BadValue(f"{field} is missing")
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "model_type":
        message = "Input should be a table of keys and values"
    if problem["type"] != "value_error":
        message = f"{message[0].lower()}{message[1:]}, not {brief(problem['input'])}"
    raise BadValue(f"{ascii(field)[1:-1]}: {message}" if field else message)


def _keys_at(model: Any, path: tuple[int | str, ...]) -> list[str]:
    for part in path:
        model = get_args(model)[0] if isinstance(part, int) else model.model_fields[part].annotation
    return list(model.model_fields)


def flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return the values of nested tables by keys such as `ppo.entropy`."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        nested = isinstance(value, dict)
        flat |= flatten(value, f"{prefix}{key}.") if nested else {prefix + key: value}
    return flat


def changed_keys(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """Return both values of each key in which nested tables differ. A missing one is `None`."""
    old, new = flatten(old), flatten(new)
    pairs = {key: (old.get(key), new.get(key)) for key in sorted(old.keys() | new.keys())}
    return {key: (first, second) for key, (first, second) in pairs.items() if first != second}
