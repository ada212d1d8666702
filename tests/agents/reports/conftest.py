from unittest import mock

import pytest


@pytest.fixture(scope="module", autouse=True)
def few_resamples():
    """These tests read how a rating is written, not how well its interval is known."""
    with mock.patch("golf_agents.evaluation.ratings._RESAMPLES", 49):
        yield
