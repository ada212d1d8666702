"""Which files a run keeps a copy of."""

import linecache
import runpy
import sys
from functools import partial
from pathlib import Path

import pytest
import torch
from tiny_runs import tiny_run

from golf_agents.players import import_attribute
from golf_agents.run_folders import MAX_SOURCE_BYTES, read_sources, source_copies, source_difference
from golf_train import sweep
from golf_train.runs.sources import own_sources

LEARN = """
from golf_train.algorithms import resumable

@resumable
def learn(run):
    list(run.self_play())
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for module in [name for name in sys.modules if name.startswith("lab")]:
            del sys.modules[module]

    def write(files):
        for name, text in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text)
        forget()

    yield write
    forget()


def copied(name):
    return set(own_sources({name: import_attribute(name)}))


def test_imports_are_followed_wherever_they_stand_and_none_is_run(write):
    imports = "import json, torch, golf_env\nfrom . import rates\n"
    later = "def later():\n    import lab_lazy.inner, lab_missing\n"
    used = {"lab/__init__.py": "", "lab/main.py": imports + later + LEARN, "lab/rates.py": ""}
    used |= {"lab_lazy/__init__.py": "raise SystemExit", "lab_lazy/inner.py": "import lab.main"}
    write(used | {"lab/plots.py": "", "lab_unused.py": ""})
    assert copied("lab.main:learn") == used.keys()


def test_an_object_brings_the_file_that_made_it_and_those_of_its_parts(write):
    made = "import functools, lab_base\nlearn = functools.partial(lab_base.learn)"
    write({"lab_made.py": made, "lab_base.py": LEARN, "lab_loss.py": "def loss(): pass"})
    assert copied("lab_made:learn") == {"lab_made.py", "lab_base.py"}
    parts = {"loss": import_attribute("lab_loss:loss"), "optimizer": torch.optim.Adam}
    learn = partial(import_attribute("lab_base:learn"), **parts)
    assert own_sources({"functools:partial": learn}).keys() == {"lab_base.py", "lab_loss.py"}


def test_a_file_that_was_run_by_its_path_is_kept_whole(write):
    write({"lab.py": LEARN})
    learn = runpy.run_path("lab.py", run_name="lab_by_path")["learn"]
    assert own_sources({"lab_by_path:learn": learn}) == {"lab.py": LEARN.encode()}


def test_an_edit_shows_even_in_a_file_beyond_the_limit_and_in_those_that_it_imports(write):
    large, copies = "import lab_rate\n" + "#" * MAX_SOURCE_BYTES, []
    for table, rate in [(large, 1), (large, 1), (f"SIZE = 2\n{large}", 1), (large, 2)]:
        files = {"lab_table.py": table, "lab_rate.py": f"RATE = {rate}"}
        write({"lab.py": f"import lab_table\n{LEARN}", **files})
        copies.append(own_sources({"lab:learn": import_attribute("lab:learn")}))
    assert copies[0].keys() == {"lab.py", "lab_rate.py", "files_beyond_the_limit.py"}
    assert [bool(source_difference(copies[0], x)) for x in copies[1:]] == [False, True, True]


def test_a_run_keeps_each_form_of_its_code_that_has_trained_it(write):
    run, edited = Path("run"), LEARN + "RATE = 2\n"
    for steps, code in [(256, LEARN), (768, f"# A comment.\n{LEARN}"), (1280, edited)]:
        write({"lab.py": code})
        tiny_run(run, {"steps": steps}, algorithm="lab:learn", resume=run.exists())
    kept = [read_sources(copy) for copy in source_copies(run).values()]
    assert kept == [{"lab.py": LEARN.encode()}, {"lab.py": edited.encode()}]

    tiny_run(run, {"steps": 256}, algorithm="lab:learn", overwrite=True)
    assert [read_sources(copy) for copy in source_copies(run).values()] == kept[1:]
    tiny_run(run, {"steps": 256}, overwrite=True)
    assert source_copies(run) == {}


def test_of_a_notebooks_function_the_definition_is_kept_and_compared(tmp_path, monkeypatch):
    def study(cell):
        """Run a cell as IPython does, which keeps its text in `linecache`."""
        monkeypatch.setitem(linecache.cache, "<cell>", (0, None, cell.splitlines(True), "<cell>"))
        exec(compile(cell, "<cell>", "exec"), names := {"__name__": "notebook"})
        settings = {"steps": 128, "ppo.tables": 16, "eval.games": 2, "rules.num_rounds": 1}
        quick = {"seeds": 1, "games": 2, "luck": False, "progress": False, "resume": True}
        sweep("demo", tmp_path, settings, algorithm=names["learn"], **quick)

    study(LEARN)
    with pytest.warns(UserWarning, match="notebook:learn has no source file"):
        study(LEARN)
    with pytest.raises(ValueError, match=r"definition_of_learn\.py has `tuple"):
        study(LEARN.replace("list", "tuple"))
