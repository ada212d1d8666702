"""The `options` of a `reset`. One that would have no effect is refused."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from golf_env.core import check_deal
from golf_env.core.rules import Rules
from golf_env.support import BadValue, brief, check_type, suggestion, whole_number

_KNOWN = ("dealer", "deals")
_FROM_API_TEST = "options"  # PettingZoo's `api_test` sends this key, and expects no error.


def dealer_and_deals(
    rules: Rules, options: Mapping[str, Any] | None
) -> tuple[int | None, list[tuple[int, ...]]]:
    """Return the first dealer, if the options fix one, and the decks that they stack."""
    given = _given(options)
    if unknown := [key for key in given if key not in _KNOWN]:
        raise BadValue(f"reset has no option {brief(unknown[0])}; {suggestion(unknown[0], _KNOWN)}")
    dealer, deals = given.get("dealer"), given.get("deals", ())
    if dealer is not None:
        dealer = whole_number("dealer", dealer, 0, rules.num_players - 1)
    check_type("deals", deals, list | tuple | np.ndarray, "a list of decks")
    if len(deals) > rules.num_rounds:
        raise BadValue(f"deals has {len(deals)} decks, but num_rounds is {rules.num_rounds}")
    return dealer, [check_deal(f"deals[{n}]", deck, rules) for n, deck in enumerate(deals)]


def refuse_reset_options(options: Mapping[str, Any] | None) -> None:
    """Raise if a one-seat environment is given any option."""
    if given := _given(options):
        raise BadValue(
            f"a one-seat environment has no reset options, but got {brief(list(given))}; "
            "repeat a deal by its seed, or stack decks with "
            "golf_v0.env().reset(options={'deals': [...]})"
        )


def _given(options: Mapping[str, Any] | None) -> dict[str, Any]:
    if options is None:
        return {}
    check_type("options", options, Mapping, "a dict")
    return {key: value for key, value in options.items() if key != _FROM_API_TEST}
