"""The environment and its state, as Pgx has them."""

import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, Self, Unpack

import jax
import jax.numpy as jnp

from golf_env.core.observation import observation_size
from golf_env.core.rules import BASE_RULES, RULE_NAMES, RuleFields, Rules, resolve_rules
from golf_env.core.view import View
from golf_env.envs.settings import EnvSettings, Settings
from golf_env.jax_v0.features import first_observations, observe
from golf_env.jax_v0.moves import legal_actions, move, reshuffle_if_due
from golf_env.jax_v0.promotion import usual_promotion
from golf_env.jax_v0.scoring import end_round, round_rewards
from golf_env.jax_v0.table import (
    COUNT,
    Table,
    add_up,
    below,
    draw,
    draw_upcard,
    either,
    first_round,
    known_to,
    running_totals,
)
from golf_env.jax_v0.views import table_of, view_of
from golf_env.kernel.state import OVER
from golf_env.support import BadType, BadValue

# The rules that this form follows. Any other must be as in the base game.
IMPLEMENTED = {
    *("num_players", "num_rounds", "max_turns", "cards", "initial_flips"),
    *("final_turn", "flip_on_discard", "flip_as_turn", "replace_face_up"),
    *("decks", "jokers", "joker_value", "ranks", "card_values", "endless"),
}


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    """One table, with the fields of a Pgx state. It holds no hidden card.

    Attributes:
        current_player: The seat that decides next.
        observation: What that seat observes.
        legal_action_mask: Its legal actions. All are true once the game is over.
        rewards: By seat, what the last step paid.
        terminated: Whether the game is over.
        truncated: Always false.
        illegal: Whether the last action was illegal, so that a legal one was drawn in its place.
        table: The position.
        _step_count: The steps since `init` or `from_view`. The name is Pgx's.
    """

    env_id: ClassVar[str] = "golf"

    current_player: jax.Array
    observation: jax.Array
    legal_action_mask: jax.Array
    rewards: jax.Array
    terminated: jax.Array
    truncated: jax.Array
    illegal: jax.Array
    table: Table
    _step_count: jax.Array

    def replace(self, **changes: Any) -> Self:
        """Return a copy with these fields changed."""
        return dataclasses.replace(self, **changes)


class GolfJaxEnv:
    """A game of Golf, whose `init` and `step` are pure functions of one table.

    Args:
        reward: `"margin"`, `"score"` or `"win"`.
        observation: `"full"` or `"raw"`.
        rules: A `Rules`; or give its fields as keywords.
    """

    id, version = State.env_id, "v0"

    def __init__(
        self,
        *,
        reward: str = "margin",
        observation: str = "full",
        rules: Rules | None = None,
        **rule_fields: Unpack[RuleFields],
    ) -> None:
        if others := rule_fields.keys() & EnvSettings.__annotations__.keys():
            raise BadType(f"jax_v0 has no setting {min(others)}; leave it out, or use golf_v0")
        self.rules, self.settings = resolve_rules(rules, rule_fields), Settings(reward, observation)
        if observation not in ("full", "raw"):
            raise BadValue(f'jax_v0 has no observation "{observation}"; use golf_v0')
        for name in RULE_NAMES:
            if name not in IMPLEMENTED and getattr(self.rules, name) != getattr(BASE_RULES, name):
                raise BadValue(f"jax_v0 does not implement the rule {name}; use golf_v0")
        self.num_players, self.num_actions = self.rules.num_players, self.rules.num_actions
        self.observation_shape = (observation_size(self.rules, observation),)
        # It may be built inside a jitted function.
        with jax.core.eval_context(), usual_promotion():
            self._first_observations = first_observations(self.rules, observation)

    @usual_promotion()
    def init(self, key: jax.Array) -> State:
        """Begin a game."""
        rules, words = self.rules, _random_words(key, 2)
        dealer, upcard = below(self.num_players, words[0]), draw_upcard(rules, words[1])
        observation = jnp.take(self._first_observations, upcard, axis=0, mode="clip")
        return self._state(first_round(rules, dealer, upcard)).replace(observation=observation)

    @usual_promotion()
    def step(self, state: State, action: Any, key: jax.Array | None = None) -> State:
        """Play the mover's action. `key` decides every card that comes to light.

        For an illegal action a legal one is drawn, and `illegal` is set. A finished state stays as
        it is, with no rewards.
        """
        rules, action = self.rules, _checked(action)
        words = _random_words(key, 3 + rules.num_players * rules.cards)
        legal = legal_actions(rules, state.table)
        illegal = add_up(legal & (jnp.arange(self.num_actions) == action)) == 0
        substitute = draw(running_totals(legal), words[0])
        action = jnp.where(illegal, substitute.astype(COUNT), action.astype(COUNT))

        table, round_ends = move(rules, state.table, action, words[1])
        ended, scores = end_round(rules, table, words[2:])
        table = either(round_ends, ended, reshuffle_if_due(rules, table))
        rewards = round_rewards(self.settings.reward, table, scores)

        playing = ~(state.terminated | state.truncated)
        following = self._state(either(playing, table, state.table))
        return following.replace(
            rewards=jnp.where(playing & round_ends, rewards, 0),
            terminated=state.terminated | following.terminated,
            truncated=state.truncated,
            illegal=playing & illegal,
            _step_count=state._step_count + playing,
        )

    @usual_promotion()
    def observe(self, state: State, player_id: Any = None) -> jax.Array:
        """Return what a seat observes, by default the mover. No other sees its stock card."""
        seat = state.current_player if player_id is None else jnp.asarray(player_id, COUNT)
        table = known_to(self.rules, state.table, seat)
        return observe(self.rules, self.settings.observation, table, seat)

    def view(self, state: State) -> View:
        """Return the mover's view of one table. This cannot be jitted."""
        return view_of(self.rules, state.table)

    def from_view(self, view: View) -> State:
        """Return the state that a view shows. This cannot be jitted."""
        state: State = _jitted_state(self, table_of(self.rules, view))
        return state

    @usual_promotion()
    def _state(self, table: Table) -> State:
        over = table.phase == OVER
        return State(
            current_player=table.to_move,
            observation=observe(self.rules, self.settings.observation, table, table.to_move),
            legal_action_mask=legal_actions(self.rules, table) | over,
            rewards=jnp.zeros(self.num_players, jnp.float32),
            terminated=over,
            truncated=jnp.bool_(False),
            illegal=jnp.bool_(False),
            table=table,
            _step_count=COUNT(0),
        )


_jitted_state = jax.jit(GolfJaxEnv._state, static_argnums=0)


def auto_reset(
    step: Callable[[State, Any, jax.Array], State], init: Callable[[jax.Array], State]
) -> Callable[[State, Any, jax.Array], State]:
    """Return a `step` that begins the next game where one ends, as Pgx's `auto_reset` does.

    The new game's state keeps what the last step reported: `rewards`, `terminated` and `truncated`,
    and also `illegal`, which Pgx's wrapper does not know of.
    """

    def step_and_reset(state: State, action: Any, key: jax.Array) -> State:
        step_key, init_key = jax.random.split(key)
        no = jnp.bool_(False)
        after = step(state.replace(terminated=no, truncated=no), action, step_key)

        def next_game() -> State:
            return init(init_key).replace(
                rewards=after.rewards,
                terminated=after.terminated,
                truncated=after.truncated,
                illegal=after.illegal,
            )

        following: State = jax.lax.cond(
            after.terminated | after.truncated, next_game, lambda: after
        )
        return following

    return step_and_reset


def _random_words(key: jax.Array | None, count: int) -> jax.Array:
    if key is None:
        raise BadType("a key must be given, as it decides the cards: env.step(state, action, key)")
    return jax.random.bits(key, (count,), jnp.uint32)


def _checked(action: Any) -> jax.Array:
    action = jnp.asarray(action)
    if not jnp.issubdtype(action.dtype, jnp.integer):
        raise BadType(f"action must be an integer, not {action.dtype}")
    if action.ndim:
        raise BadValue(f"step takes one action, not the shape {action.shape}; use jax.vmap")
    return action
