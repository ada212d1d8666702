"""Plumbing that knows nothing of Golf: argument checks, files, locks, schemas, extras, threads."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

from golf_env.support.arguments import (
    MAX_SEED,
    brief,
    check_type,
    check_version,
    counted,
    flag,
    one_of,
    printable,
    seed_or_random,
    suggestion,
    whole_number,
)
from golf_env.support.errors import (
    BadType,
    BadValue,
    CodeFailed,
    UserError,
    concerning,
    describe,
    failing_as,
    is_users,
    users_code,
)
from golf_env.support.extras import MissingExtra, require_extra
from golf_env.support.files import (
    StrPath,
    check_writable,
    first_shared,
    is_stream,
    open_atomically,
    partial_in,
    read_bytes,
    same_file,
    write_all,
    write_atomically,
)
from golf_env.support.locks import CannotLock, take_lock
from golf_env.support.schema import Schema, changed_keys, flatten, validated
from golf_env.support.threads import MAX_THREADS, Locked, locked, run_all

Array: TypeAlias = NDArray[Any]
VERSION = "0.5.0"  # of this project, which runs, checkpoints and exports state
