"""The rules in words, for people and for prompts."""

from golf_env.core.deck_rules import ALL_RANKS
from golf_env.core.rules import Rules
from golf_env.kernel.state import SUITS

_FLIP_ON_DISCARD = {
    False: "",
    True: ", and must then turn up a card",
    "optional": ", and may then turn up a card, or pass",
}
_FLIP_AS_TURN = (
    "In place of drawing or taking, you may turn up one of your cards as your whole turn."
)


def rules_in_words(rules: Rules) -> list[str]:
    """Explain the rules to a player, point by point."""
    target = "any of your cards" if rules.replace_face_up else "one of your face-down cards"
    ending = "each other player has one more turn" if rules.final_turn else "the round ends at once"
    return [
        f"The lowest total after round {rules.num_rounds} wins.",
        f"Each round begins with you turning up {rules.initial_flips} of your {rules.cards} cards.",
        f"On your turn, draw from the stock or take the top discard, and put it over {target}. "
        "The old card is discarded; you may not look at a face-down one first.",
        f"You may discard a stock card instead{_FLIP_ON_DISCARD[rules.flip_on_discard]}. "
        "A card taken from the discard pile must be placed.",
        *([_FLIP_AS_TURN] if rules.flip_as_turn else []),
        f"When someone has all cards face up, {ending}. Then all cards are turned up and scored.",
        f"{_values(rules)}. A column whose cards all have the same rank scores 0.",
        *_deck(rules),
        f"A round is also scored once everyone has had {rules.max_turns} turns.",
    ]


def _values(rules: Rules) -> str:
    values = "Ace 1, two -2, three to ten as marked, jack and queen 10, king 0"
    if rules.jokers:
        values += f", joker (*) {rules.joker_value}"
    for name, points in rules.card_values.items():
        values += f"; but {name} is worth {points}"
    return values


def _deck(rules: Rules) -> list[str]:
    ranks = "rank" if rules.ranks == ALL_RANKS else f"of only {rules.ranks}"
    jokers = f", and jokers: {rules.jokers}" if rules.jokers else ""
    sentences = [f"The deck has {SUITS * rules.decks} cards of each {ranks}{jokers}."]
    if rules.endless:
        sentences.append("It is endless: no card makes another more or less likely.")
    return sentences
