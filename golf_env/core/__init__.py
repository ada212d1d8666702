"""The game as plain values: rules, cards, actions, views and the layout of observations."""

from golf_env.core.actions import as_action, as_actions, refusal
from golf_env.core.cards import NAMES
from golf_env.core.deck_checks import check_deal, check_deck, check_present
from golf_env.core.deck_rules import CardValueChanges
from golf_env.core.observation import (
    OBSERVATION_VERSION,
    OBSERVATIONS,
    RELATION_BLOCKS,
    aligned_empty,
    game_features,
    new_odds,
    observation_bounds,
    observation_kind,
    observation_layout,
    observation_size,
    pack_layout,
)
from golf_env.core.rule_packing import pack_rules
from golf_env.core.rule_words import rules_in_words
from golf_env.core.rules import (
    BASE_RULES,
    MAX_ROUNDS,
    RULE_NAMES,
    RuleFields,
    Rules,
    plain_rules,
    resolve_rules,
    stored_rules,
)
from golf_env.core.scoring import matched_scores, score
from golf_env.kernel.features import PER_TOTAL, ROUNDS_AT_HALF
from golf_env.kernel.state import (
    COLUMNS,
    DECLINE_FLIP,
    DISCARD_HELD,
    DRAW_STOCK,
    FIRST_SLOT,
    TAKE_DISCARD,
)
