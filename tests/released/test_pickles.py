"""Pickles that 0.3.0 and 0.4.0 wrote open, and their objects go on as they did.

Those among the older samples were loaded and saved once by 0.3.0, which is their upgrade step.
Each lacks an attribute that 0.3.0's own have, or has other settings.
"""

import pickle

import pytest
from released_data import RELEASES, assert_as_released, plain
from released_objects import OBJECTS

PICKLES = [(release, name) for release in RELEASES for name in release.names_in("pickles")]
EXTRAS = {"onnx_agent": "onnxruntime", "spiel_state": "pyspiel"}


@pytest.mark.parametrize(("release", "name"), PICKLES, ids=str)
def test_a_pickle_goes_on_as_it_did_and_so_does_a_pickle_of_it(release, name):
    if name in EXTRAS:
        pytest.importorskip(EXTRAS[name])
    opened, go_on = release.unpickled(name), OBJECTS[name][1]
    for sample in (pickle.loads(pickle.dumps(opened)), opened):
        assert_as_released(plain(go_on(sample)), release.expected(name))
