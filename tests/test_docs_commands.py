"""Every `golf` command in the manual runs, with a tiny budget."""

import shutil

import pytest
from manual import PAGES, commands, run_commands


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda p: p.name)
def test_a_pages_commands_run_in_order(page, readers_runs, tmp_path, monkeypatch, capfd):
    if "exec:node" in page.read_text("utf-8") and not shutil.which("node"):
        pytest.skip("needs Node.js")
    run_commands(page, readers_runs, tmp_path, monkeypatch, capfd)
