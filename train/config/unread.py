"""Refuses a key that the user has set, and that the config itself shows to have no effect."""

from collections.abc import Iterable, Iterator

from golf_env.support import BadValue
from golf_train.config.schema import Config


def never_read(config: Config) -> dict[str, str]:
    """Return the chosen keys that cannot take effect, each with the reason."""
    return {
        key: reason
        for sections, reason in _unused(config)
        for key in sorted(config.chosen_keys)
        if is_among(key, sections)
    }


def refuse_never_read(config: Config) -> None:
    """Raise if a chosen key cannot take effect."""
    if found := never_read(config):
        key, reason = min(found.items())
        raise BadValue(f"{key} would have no effect, as {reason}; leave it out")


def _unused(config: Config) -> Iterator[tuple[tuple[str, ...], str]]:
    algorithm, ppo, kind = config.algorithm, config.ppo, config.network.kind
    if config.network.is_own:
        shape = ("network.hidden", "network.slot_width", "network.activation")
        yield shape, f"the network {kind} takes its settings from network.options"
    elif kind == "mlp" or config.network.is_champion:
        yield ("network.slot_width",), f'network.kind = "{kind}" has no slot layer'
    for other in ("champion", "rllib"):
        if algorithm != other:
            yield (other,), f'it is for algorithm = "{other}", and not for "{algorithm}"'
    if algorithm == "champion":
        yield ("ppo", "reward", "observation"), "a champion learns by search, from [champion]"
        if config.responds_to:
            yield ("champion.with_greedy",), "a best response plays only against opponents.bots"
        else:
            yield (
                ("opponents",),
                "a champion meets opponents.bots only if init is a champion, and opponents.recent "
                "and opponents.older are 0",
            )
        return
    if algorithm == "rllib":
        yield ("ppo.implementation",), "RLlib has its own"
    if ppo.optimizer == "adam":
        yield ("ppo.muon_factor",), "the optimizer is Adam"
    if config.reward == "score" or (config.reward == "win" and ppo.seats == "one"):
        yield ("ppo.remove_luck",), 'luck is taken only out of "margin", or "win" for all seats'


def is_among(key: str, sections: Iterable[str]) -> bool:
    """Tell whether a key is one of these, or lies inside one."""
    return any(f"{key}.".startswith(f"{section}.") for section in sections)
