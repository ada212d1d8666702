import io
import sys

from command_line import golf

from golf_env import Record


def test_a_person_flips_as_a_turn_and_declines_an_optional_flip(tmp_path, monkeypatch, capfd):
    keys = ["1", "2", "x", "3", "d", "x", "pass", "q"]
    monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{key}\n" for key in keys)))
    rules = "--set", "rules.flip_as_turn=true", "--set", "rules.flip_on_discard=optional"
    saved = tmp_path / "game.json"
    said = golf(capfd, "play", "greedy", "--seed", "1", "--save", str(saved), *rules).out

    assert "'x' is not a move now" in said
    assert "- - 3 / 4 5 6: turn up that card, as your whole turn" in said
    assert "- - - / 4 5 6: turn up that card   x: turn up no card" in said
    assert "turned up no card" in said
    assert Record.load(saved).rules.flip_on_discard == "optional"
