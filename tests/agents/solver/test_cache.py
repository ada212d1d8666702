"""The solver's cache, and what is solved without being asked for."""

import os
import pwd
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from tiny_runs import history, tiny_run

from golf_agents import collect, evaluate, grade, load, solve
from golf_agents.solver import solution_of, solving
from golf_env import Rules

SMALL = Rules(endless=True, ranks="2 5 K")
LARGE = {"endless": True, "ranks": "A 2 3 5 7 8 10 K"}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GOLF_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def worked(rules=SMALL):
    """Solve, and tell whether that took any work."""
    steps = []
    solve(rules, progress=lambda *step: steps.append(step))
    assert steps == sorted(steps) and (not steps or steps[-1][0] == steps[-1][1])
    return bool(steps)


def test_the_cache_has_plain_arrays_for_each_game_that_differs(cache):
    assert worked() and not worked(replace(SMALL, num_rounds=1, max_turns=50, decks=2))
    (file,) = cache.iterdir()
    assert np.array_equal(np.load(file, allow_pickle=False), solution_of(SMALL).values)
    for change in ({"card_values": {"K": 1}}, {"initial_flips": 3}, {"final_turn": True}):
        assert worked(replace(SMALL, **change))


def test_optimal_solves_the_rules_when_it_is_prepared_for_them(cache):
    rules = Rules(endless=True, ranks="3 J", card_values={"J": 17})
    load("optimal").prepare_for(rules, 2)
    assert not worked(rules)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-4],
        lambda data: data[:9000] + bytes([data[9000] ^ 1]) + data[9001:],
        lambda data: data.replace(b"<f4", b"<i4"),
        lambda data: data.replace(b"False", b"True "),
        lambda data: data.replace(b"'shape': (", b"'shape': ["),
    ],
)
def test_a_damaged_cache_is_solved_again(cache, damage):
    worked()
    (file,) = cache.iterdir()
    file.write_bytes(damage(whole := file.read_bytes()))
    assert worked() and file.read_bytes() == whole


def test_values_of_another_solver_are_not_used(cache, monkeypatch):
    worked()
    monkeypatch.setattr("golf_agents.solver.model._FORMAT", 0)
    monkeypatch.setattr(solving, "model_of", solving.Model)
    assert worked()


def test_a_cache_that_cannot_be_written_costs_only_a_warning(cache):
    cache.write_text("a file")
    with pytest.warns(UserWarning, match="cannot keep the solution"):
        assert solve(SMALL).first_margin > 0


def test_an_interrupted_solver_leaves_nothing_behind(cache):
    def stop(done, _):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        solve(SMALL, progress=stop)
    assert not cache.exists() and worked()


def test_two_processes_may_solve_at_once(cache):
    code = "import golf_agents; print(golf_agents.solve(endless=True, ranks='2 5 K').first_margin)"
    both = [subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for _ in "ab"]
    said = {float(process.communicate()[0]) for process in both}
    assert len(list(cache.iterdir())) == 1 and not worked() and said == {solve(SMALL).first_margin}


def test_the_cache_stays_under_its_limit_by_dropping_what_was_used_longest_ago(cache, monkeypatch):
    first, second, third = (replace(SMALL, card_values={"K": points}) for points in (1, 2, 3))
    worked(first)
    (file,) = cache.iterdir()
    limit = int(2.5 * file.stat().st_size)
    monkeypatch.setattr("golf_agents.solver.cache.MAX_CACHE_BYTES", limit)
    (own := cache / "mine-1.npy").write_bytes(bytes(limit))
    worked(second)
    for age, path in enumerate(sorted(cache.iterdir(), key=os.path.getmtime)):
        os.utime(path, (age, age))
    assert not worked(first) and worked(third)
    assert own.exists() and len(list(cache.iterdir())) == 3
    assert not worked(first) and worked(second)


def test_a_tilde_in_the_caches_name_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GOLF_CACHE_DIR", "~/golf")
    assert worked() and not worked()
    assert os.listdir() == ["home"] and len(os.listdir("home/golf")) == 1


@pytest.mark.parametrize("folder", ["", "~/golf"])
def test_it_solves_without_a_home_folder(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GOLF_CACHE_DIR", folder)
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)  # The user has no entry.
    with pytest.warns(UserWarning, match="cannot keep the solution.*GOLF_CACHE_DIR"):
        assert worked()
    assert not os.listdir()


def test_it_solves_if_the_home_folder_cannot_be_read(cache, monkeypatch):
    def forbidding(function):
        def call(path, *arguments, **keywords):
            if isinstance(path, str | Path) and Path(path).is_relative_to(cache):
                raise PermissionError(13, "Permission denied", str(path))
            return function(path, *arguments, **keywords)

        return call

    for name in ("stat", "scandir", "mkdir"):  # No folder is closed to root, who may run this.
        monkeypatch.setattr(os, name, forbidding(getattr(os, name)))
    with pytest.warns(UserWarning, match="cannot keep the solution.*Permission denied"):
        assert worked()


class Solving(BaseException):
    """Stands for the work on a large solution."""


@pytest.fixture
def no_solving(cache, monkeypatch):
    def begin(*_):
        raise Solving

    monkeypatch.setattr(solving, "read_values", begin)


def test_a_match_neither_works_out_nor_reads_a_large_solution(no_solving):
    match = evaluate(["greedy", "random"], 20, num_rounds=1, **LARGE)
    assert match.setup.value_function == "expected scores"
    assert match.agents[0].adjusted_margin.low > 0


def test_a_run_neither_works_out_nor_reads_a_large_solution(no_solving, tmp_path):
    changes = {f"rules.{name}": value for name, value in LARGE.items()}
    tiny_run(tmp_path / "run", changes | {"rules.max_turns": 20, "steps": 256})
    assert not history(tmp_path / "run")[-1].get("eval/regret")


@pytest.mark.parametrize(
    "ask",
    [
        lambda: solve(**LARGE),
        lambda: grade(["greedy"], 2, **LARGE),
        lambda: collect(["greedy"], 1, values=True, **LARGE),
        lambda: evaluate([load("optimal"), "greedy"], 2, **LARGE),
    ],
    ids=["solve", "grade", "dataset values", "optimal"],
)
def test_a_large_solution_is_worked_out_when_it_is_asked_for(no_solving, ask):
    with pytest.raises(Solving):
        ask()
