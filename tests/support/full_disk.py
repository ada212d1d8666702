"""Makes writes fail as they do on a full disk."""

from contextlib import contextmanager

import pytest


@contextmanager
def file_size_limit(size):
    """Let no file of this process, or of one that it starts, grow past this many bytes."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
