"""Bots in processes of their own, and matches that go on when they fail."""

import csv
import io
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import fields
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from command_line import golf
from contest_bots import (
    HANGING,
    PROGRAM,
    STATEFUL,
    answering,
    entry,
    is_running,
    program,
    wait_until,
)
from manual import ROOT
from players import Cheating, Failing, Mute, Quitting

import golf_train
from golf_agents import (
    AgentError,
    Interrupted,
    Pool,
    collect,
    compare,
    compare_groups,
    evaluate,
    grade,
    load,
    tournament,
)
from golf_agents.players.processes.process import KEPT_ERRORS, shared_launcher
from golf_agents.players.processes.protocol import as_line, plain_view, view_from
from golf_env import Record, View, golf_v0
from golf_env.rendering import describe_position

QUICK = {"num_rounds": 1, "max_turns": 6, "luck": False}
AMPLE = 60  # seconds for a move, which no sound bot needs on any machine
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")


@pytest.fixture(scope="module", autouse=True)
def one_supervisor():
    """Holding the launcher spares each test the import of the host."""
    return shared_launcher()


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr("golf_agents.evaluation.ratings._RESAMPLES", 19)
    yield
    for name in ("bot", "strategy"):
        sys.modules.pop(name, None)


@pytest.fixture
def few_restarts(monkeypatch):
    monkeypatch.setattr("golf_agents.evaluation.referee.MAX_RESTARTS", 2)


def scores(agents, games=40, **options):
    return evaluate(agents, games, **QUICK | options).per_deal["score"].tolist()


def test_a_stateful_bot_plays_the_same_here_in_a_host_and_as_a_program():
    bot = entry("ann")
    here = scores([bot, "random"])
    assert scores([bot, "random"], move_time=AMPLE) == here
    assert scores([bot, "random"], on_fault="random") == here
    assert scores([program("entries/ann/main.py", PROGRAM), "random"]) == here
    assert scores([entry("bob", salt=1), "random"]) != here


def test_each_seat_of_a_program_has_a_process_as_each_seat_of_a_class_has_an_object():
    bot, main = entry("ann"), program("entries/ann/main.py", PROGRAM)
    here = scores([bot, bot, "greedy"], 12)
    assert scores([main, main, "greedy"], 12) == here
    assert scores([bot, bot, "greedy"], 12, move_time=AMPLE) == here


DRAWING = """
import collections, golf_agents

class Bot(golf_agents.Agent):
    event_counts = collections.Counter()

    def act(self, view):
        self.event_counts["moves"] += 1
        return self.rng.choice(view.legal_actions)

    def choose(self, decisions):
        return [self.act(decisions.view(row)) for row in range(len(decisions))]
"""


@pytest.mark.parametrize(
    "source",
    [
        STATEFUL + "\n    remembers = True",
        "class Bot:\n  remembers = False\n  def act(self, view): return view.legal_actions[-1]",
        DRAWING,
    ],
    ids=["remembers", "keeps nothing", "draws and counts"],
)
def test_every_kind_of_agent_gets_the_same_result_in_a_host(source):
    agents = [entry("ann", source), "random"]
    hosted = evaluate(agents, 40, move_time=AMPLE, **QUICK)
    assert hosted.agents == evaluate(agents, 40, **QUICK).agents


def test_a_tournament_is_the_same_here_and_in_hosts():
    agents = [entry("ann"), "random", "greedy"]
    hosted = tournament(agents, 36, move_time=AMPLE, **QUICK)
    assert hosted.pairings == tournament(agents, 36, **QUICK).pairings


def test_a_view_comes_through_the_protocol_whole():
    env = golf_v0.env(num_rounds=2, max_turns=3, jokers=2, card_values={"3": -5}, ranks="A 3 5 9 K")
    env.reset(seed=0)
    while (view := env.view(env.agent_selection)).legal_actions:
        plain = json.loads(as_line(plain_view(view)))
        assert list(plain) == [field.name for field in fields(View)]
        assert plain["phase"] == view.phase.name.lower()
        assert vars(view_from(plain)) == vars(view)
        env.step(view.legal_actions[-1])


def test_a_games_key_changes_with_each_game_and_does_not_link_the_sides_of_a_deal():
    evaluate(
        [answering("bot.py", "print(request['game'], file=open('keys', 'a'))"), "greedy"],
        32,
        **QUICK,
    )
    keys = [int(key) for key in Path("keys").read_text().split()]
    distinct = list(dict.fromkeys(keys))
    assert len(distinct) == np.count_nonzero(np.diff(keys)) + 1 == 32
    assert (
        len({second - first for first, second in zip(distinct, distinct[8:], strict=False)}) == 24
    )


SLOT = "import strategy\ndef act(view): return view.legal_actions[strategy.SALT]"


def first_and_last():
    return entry("ann", SLOT, 0), entry("bob", SLOT, -1)


def opening_view():
    env = golf_v0.env()
    env.reset(seed=0)
    return env.view(env.agent_selection)


def test_agents_from_two_folders_never_share_modules():
    ann, bob = first_and_last()
    last, view = lambda view: view.legal_actions[-1], opening_view()
    assert [load(ann).act(view), load(bob).act(view)] == [3, 8]
    assert Pool([ann, bob], [0, 1]).act(view) == 8
    assert pickle.loads(pickle.dumps(load(bob))).act(view) == 8
    rules = {"num_rounds": 1, "max_turns": 6}
    assert (
        collect([ann, bob], 2, **rules).action.tolist()
        == collect([ann, last], 2, **rules).action.tolist()
    )
    graded = grade([ann, bob, last], 2).agents
    assert [agent.name for agent in graded[:2]] == ["ann", "bob"]
    assert graded[0].regret != graded[1].regret == graded[2].regret


def test_a_module_that_the_caller_has_imported_is_not_taken_for_the_bots(monkeypatch):
    Path("strategy.py").write_text("SALT = 0")
    monkeypatch.syspath_prepend(os.getcwd())
    __import__("strategy")
    assert load(entry("bob", SLOT, -1)).act(opening_view()) == 8


def test_an_object_of_a_module_that_the_caller_has_imported_stays_in_our_process(monkeypatch):
    Path("strategy.py").write_text("SALT = 0\ndef act(view): return view.legal_actions[SALT]")
    monkeypatch.syspath_prepend(os.getcwd())
    __import__("strategy").SALT = 2
    assert Pool([entry("bob", SLOT, -1), "strategy:act"], [0, 1]).act(opening_view()) == 5


def test_each_table_of_an_environment_has_its_own_opponent_in_a_process_too():
    def observations(opponent):
        envs = gymnasium.make_vec("Golf-v0", 3, opponents=opponent, num_rounds=1, max_turns=4)
        seen, info = envs.reset(seed=0)
        for _ in range(25):
            seen, *_, info = envs.step(info["action_mask"].argmax(axis=1))
        return seen.tolist()

    here = observations(entry("ann"))
    assert observations(entry("bob")) == here
    main = program("entries/ann/main.py", PROGRAM)
    assert observations(main) == here
    with pytest.raises(ValueError, match="at most 64 tables at once, not 65"):
        gymnasium.make_vec("Golf-v0", 65, opponents=main)


def test_a_bare_file_stands_for_its_only_agent():
    imported = "from golf_agents import Agent\nfrom golf_env import View\n"
    assert load(Path(entry("ann", imported + SLOT, -1))).act(opening_view()) == 8
    with pytest.raises(ValueError, match=r"several classes with act, Bot, Other; .*bot.py:Other"):
        load(entry("bob", STATEFUL + "class Other(Bot): pass"))
    with pytest.raises(ValueError, match="no class with act"):
        load(entry("cat", imported))


def test_what_a_hosted_bot_prints_and_reads_does_not_touch_the_protocol():
    noise = """
        import os, sys
        print("loading")
        def act(view):
            print(0, "é" * 5000)
            os.write(1, b"1\\n")
            assert sys.stdin.read() == ""
            return view.legal_actions[-1]
    """
    quiet = scores([lambda view: view.legal_actions[-1], "greedy"], 4)
    assert scores([entry("ann", noise), "greedy"], 4, move_time=AMPLE) == quiet


@pytest.mark.parametrize(
    ("body", "kind", "problem"),
    [
        ("print(99, flush=True); continue", "illegal", "action 99 is illegal"),
        ("print('draw', flush=True); continue", "unreadable", "replied b'draw'"),
        ("os.write(1, b'\\xff\\xfe\\n'); continue", "unreadable", r"replied b'\xff\xfe'"),
        ("os.write(1, b'3\\n3\\n')", "unreadable", "more than one line"),
        ("os.write(1, b'3' * 10**6)", "unreadable", "more than 4,096 bytes"),
        ("os.write(1, b'3'); sys.exit(7)", "exit", "exited with code 7"),
    ],
)
def test_a_fault_is_counted_and_reported_with_its_position(body, kind, problem):
    once = f"""
        if count == 3 and not os.path.exists("failed"):
            open("failed", "w").close()
            print("x" * 10**5, "last words", file=sys.stderr, flush=True)
            {body}
    """
    bot, greedy = evaluate(
        [answering("bot.py", once), "greedy"], 4, on_fault="random", **QUICK
    ).agents
    assert (bot.faults, bot.withdrawn, greedy.faults) == ({kind: 1}, False, {})
    first = bot.first_fault
    assert problem in first.problem and first.standard_error.endswith("x last words\n")
    assert len(first.standard_error) == KEPT_ERRORS
    env = golf_v0.replay(Record.load(first.record_path))
    assert describe_position(env.view(env.agent_selection)) == first.position
    report = first.report_path.read_text("utf-8")
    assert all(part in report for part in (first.position, str(first.record_path), "last words"))


@pytest.mark.parametrize(
    ("agent", "kind"),
    [(Failing, "raise"), (Cheating, "illegal"), (Mute, "unreadable"), (Quitting, "exit")],
)
def test_an_object_in_our_process_has_its_faults_counted_too(agent, kind):
    bot = evaluate([agent, "greedy"], 2, on_fault="random", num_rounds=2, luck=False).agents[0]
    assert list(bot.faults) == [kind] and not bot.withdrawn
    assert len(bot.first_fault.record.rounds) == 2


def test_by_default_a_fault_stops_the_match_and_names_the_other_choice(capfd):
    ann, bob = entry("ann"), entry("bob", "def act(view): return 1 / 0")
    with pytest.raises(
        AgentError, match=r"bob raised ZeroDivisionError.*--on-fault random"
    ) as stop:
        evaluate([ann, bob], 2, **QUICK)
    assert "1 / 0" in stop.value.record_path.with_suffix(".txt").read_text()
    for broken, cause in [
        (entry("cat", "import absent"), "absent"),
        ("exec:absent 1", "no program"),
    ]:
        error = golf(capfd, "tournament", ann, broken).error
        assert broken in error and cause in error and "--on-fault random" in error


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["exec:"], "needs a command"),
        (["exec:node 'bot.js"], "No closing quotation"),
        (["random", "--move-time=0"], "positive number of seconds"),
        (["random", "--on-fault=skip"], "choose from stop, random"),
        (["absent/bot.py", "--on-fault=random"], "there is no file"),
        (["--against=random", "--move-time=1"], "for a match or a tournament"),
    ],
)
def test_a_mistake_is_one_line(arguments, cause, capfd):
    assert cause in golf(capfd, "eval", "greedy", *arguments).error


def test_a_command_gets_no_shell():
    bot = answering("my bot.py", "assert sys.argv[1:] == ['$HOME', '>', 'out', '*:depth=2']")
    assert evaluate([f"{bot} $HOME > out *:depth=2", "greedy"], 2, **QUICK).games == 2


def test_a_slow_start_is_no_fault_and_a_match_without_its_bot_has_no_result():
    slow = answering("slow.py", "time.sleep(0 if count else 2.5)")
    assert evaluate([slow, "greedy"], 2, move_time=2, **QUICK).games == 2
    match = evaluate([answering("bot.py", "sys.exit(1)"), "greedy"], 40, on_fault="random", **QUICK)
    assert [(agent.faults, agent.withdrawn) for agent in match.agents] == [
        ({"exit": 20}, True),
        ({}, False),
    ]
    assert match.games == 0 and json.loads(match.to_json())["agents"][0]["withdrawn"]
    for text in (match.summary(), str(match), match.to_csv(), match.to_html()):
        assert "Withdrawn:" in text
    lonely = tournament(["exec:absent", "greedy"], 2, on_fault="random", **QUICK)
    assert lonely.ratings == (None, None) and "No standings" in lonely.summary()
    assert all("Withdrawn:" in text for text in (str(lonely), lonely.to_csv(), lonely.to_html()))


@on_linux
@pytest.mark.usefixtures("few_restarts")
def test_a_bot_that_hangs_is_ended_with_its_child():
    agents = [entry("ann", HANGING), "greedy"]
    bot = evaluate(agents, 2, move_time=0.5, on_fault="random", **QUICK).agents[0]
    assert (bot.faults, bot.withdrawn) == ({"timeout": 2}, True)
    pids = Path("pids").read_text().split() if Path("pids").exists() else []
    wait_until(lambda: not any(map(is_running, pids)))


def test_a_program_that_never_replies_cannot_start(monkeypatch):
    monkeypatch.setattr("golf_agents.players.processes.agents.TIME_TO_START", 0.1)
    agents = [answering("bot.py", "time.sleep(300)"), "greedy"]
    bot = evaluate(agents, 2, move_time=0.1, on_fault="random", **QUICK).agents[0]
    assert (bot.faults, bot.withdrawn) == ({"timeout": 1}, True)


@pytest.mark.usefixtures("few_restarts")
def test_broken_entries_and_the_order_of_the_arguments_change_nothing_for_the_sound_ones():
    drawing = "import random\ndef act(view): return random.choice(view.legal_actions)"
    sound = [entry("bob"), "random", "greedy", entry("sue", drawing)]
    broken = [
        entry("amy", "raise ImportError('\\x1b[2J<script>')"),
        entry("cat", "import os\ndef act(view): os._exit(3)"),
        answering("flood.py", "os.write(1, b'3' * 10**6)"),
        "exec:absent",
    ]
    alone = tournament(sound, 36, on_fault="random", **QUICK).to_dict()
    result = tournament([*broken[:2], *sound[::-1], *broken[2:]], 36, on_fault="random", **QUICK)
    together = json.loads(result.to_json())
    assert (together["agents"][:4], together["pairings"]) == (alone["agents"], alone["pairings"])
    ratings = [agent["rating"] for agent in alone["agents"]]
    assert ratings == sorted(ratings, reverse=True) and alone["agents"][0]["name"] == "greedy-v0"
    assert alone["pairings"][0]["first"] == 0 and alone["pairings"][0]["margin"] > 0
    assert [(agent["rank"], agent["withdrawn"]) for agent in together["agents"][4:]] == [
        (None, True)
    ] * 4
    assert result.names[:3] == ("amy", "cat", "sue") and result.ratings[:2] == (None, None)
    assert result.faults[:3] == ({"start": 1}, {"exit": 2}, {})

    rows = list(csv.DictReader(io.StringIO(result.to_csv())))
    rated = [row["agent"] for row in rows if row["measure"] == "rating"]
    assert rated == [f"{agent['rank']} {agent['name']}" for agent in alone["agents"]]
    for text in (result.summary(), str(result), result.to_csv(), result.to_html()):
        assert text.count("Withdrawn:") == 4 and "\x1b" not in text
    assert "[2J<script>" not in result.to_html()
    for text in (str(result), result.to_csv(), result.to_html()):
        assert "raise ImportError" in text and "Position: round 1" in text


@pytest.mark.usefixtures("few_restarts")
def test_a_restart_in_a_game_against_a_withdrawn_bot_does_not_count():
    once_a_match = """
        if not count:
            print(end="+", file=open("starts", "a"), flush=True)
            if os.path.getsize("starts") % 2:
                sys.exit(1)
    """
    agents = [answering("a.py", once_a_match), answering("b.py", "if count == 3: sys.exit(1)")]
    result = tournament([*agents, "greedy"], 2, on_fault="random", **QUICK)
    assert (result.withdrawn, result.faults[0]) == ((False, True, False), {"exit": 1})


@on_linux
def test_only_the_processes_of_one_pair_are_alive():
    note = "import os\nprint(os.getpid(), file=open('pids', 'a'))\n"
    entries, alive = [entry(name, note + STATEFUL) for name in "abcd"], []

    def count(*_):
        alive.append(sum(map(is_running, Path("pids").read_text().split())))

    tournament(entries, 2, progress=count, **QUICK)
    assert alive == [2] * 6 + [0]


def test_ctrl_c_gives_no_result_in_which_one_agent_has_played_more_deals():
    def press_ctrl_c(done, planned):
        if done > planned // 2:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stop:
        compare([answering("bot.py", ""), "random"], games=48, progress=press_ctrl_c, **QUICK)
    assert stop.value.result is None


@on_linux
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_command(number):
    bot = program("bot.py", HANGING + "\nact(input())")
    with subprocess.Popen(
        [sys.executable, "-m", "golf_cli", "eval", bot, "random", "--no-luck"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        try:
            wait_until(lambda: Path("pids").exists() and Path("pids").read_text().endswith("\n"))
            command.send_signal(number)
            errors = command.communicate(timeout=120)[1]  # The supervisor holds this pipe too.
        finally:
            command.kill()
    assert command.returncode == (-number if number == signal.SIGKILL else 130)
    assert b"Traceback" not in errors
    wait_until(lambda: not any(map(is_running, Path("pids").read_text().split())))


def test_no_saved_file_starts_a_program(capfd):
    bot = answering("bot.py", "open('started', 'w').close()")
    evaluate(["greedy", "random"], 2, record="games", **QUICK)
    record = json.loads(next(Path("games").iterdir()).read_text())
    Path("game.json").write_text(json.dumps(record | {"players": ["you", bot]}))
    assert "name the opponents again" in golf(capfd, "play", "--resume=game.json").error
    name = json.dumps(bot)
    for line in (f"init = {name}", f"eval.against = {name}", f"opponents.bots.{name} = 1"):
        Path("config.toml").write_text(f"ppo.seats = 'one'\n{line}")
        with pytest.raises(ValueError, match="a config never starts one"):
            golf_train.train("config.toml", "run")
    with pytest.raises(ValueError, match="a config never starts one"):
        golf_train.sweep("config.toml", "sweep")
    with pytest.raises(ValueError, match=r"matches bot\.py, which is no run"):
        compare_groups({"all": "*.py"})
    assert not Path("started").exists()


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_example_in_javascript_beats_random_play():
    shutil.copy(ROOT / "examples" / "bot.js", ".")
    match = evaluate(["exec:node bot.js", "random"], 40, num_rounds=1, luck=False)
    assert match.agents[0].margin.low > 0
