"""The course of a game in whole sentences: what happened, and why. All of it is public."""

from collections.abc import Sequence

from golf_env.core.view import Phase, View
from golf_env.kernel.state import DOWN, FIRST_SLOT
from golf_env.rendering.narration import describe_status
from golf_env.support import counted

PERSON = "you"  # the name of a person's seat


def sentence(name: str, *deeds: str) -> str:
    """Say what a player did: `You drew from the stock, then discarded the 9.`"""
    return f"{'You' if name == PERSON else name} {', then '.join(deeds)}."


def explain_round_end(before: View, action: int, names: Sequence[str]) -> str:
    """Say why an action has ended the round, given its mover's view."""
    rules, mover = before.rules, before.seat
    hidden = [slot for slot, card in enumerate(before.grids[mover]) if card == DOWN]
    if not rules.final_turn and hidden == [action - FIRST_SLOT]:
        return _went_out(names[mover], "which ends the round")
    following = (mover + 1) % rules.num_players
    if DOWN not in before.grids[following]:
        return _went_out(names[following], "and the others have had their last turn")
    return f"Everyone has had the limit of {counted(rules.max_turns, 'turn')}, so the round ends."


def explain_last_turn(view: View, names: Sequence[str]) -> str:
    """Say why the turn in progress is its player's last of the round. If it is not, say nothing."""
    rules, mover, count = view.rules, view.to_move, view.rules.num_players
    if mover is None or view.phase is Phase.OPENING:
        return ""
    turn = "your last turn" if names[mover] == PERSON else f"the last turn of {names[mover]}"
    # Of several with no card face down, the first to go out sits nearest to the mover's left.
    for seat in ((mover + place) % count for place in range(1, count)):
        if DOWN not in view.grids[seat]:
            return _went_out(names[seat], f"so this is {turn}")
    if view.turns // count == rules.max_turns - 1:
        return f"A round has at most {counted(rules.max_turns, 'turn')} each, so this is {turn}."
    return ""


def describe_result(view: View, names: Sequence[str]) -> str:
    """Say who has won a finished game and with what total, and a person's total too."""
    best = min(view.totals)
    result = f"{describe_status(view, names)} with {counted(best, 'point')}."
    if PERSON in names and (own := view.totals[names.index(PERSON)]) != best:
        return f"{result} You had {own}."
    return result


def _went_out(name: str, consequence: str) -> str:
    return sentence(name, f"went out with all cards face up, {consequence}")
