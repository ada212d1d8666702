"""Starts a local Ray that keeps to this machine, or joins a cluster."""

import logging
import os
import site
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import grpc  # type: ignore[import-untyped]
import ray
from ray._private import ray_constants
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled

from golf_env.support import BadValue
from golf_train.config import RLlibSettings

_CONNECT_SECONDS = 5
_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}


@contextmanager
def ray_session(address: str = "", cpus: int = 1, setting: str = "rllib.address") -> Iterator[None]:
    """Be connected to a Ray with at least `cpus` CPUs. A session that is already open is used.

    Args:
        address: `"host:port"` of a cluster's head, `"auto"`, or `""` to start a local Ray.
        cpus: How many the caller's actors will ask for.
        setting: What messages call the address.
    """
    with _connected(address, cpus, setting):
        _require_cpus(cpus)
        yield


@contextmanager
def training_session(settings: RLlibSettings, threads: int, device: str) -> Iterator[str]:
    """Be connected to a Ray with room for a run, and give its learners' device: cpu or cuda.

    With `settings.learners`, the cluster's GPUs decide the device, and this machine's do not.
    """
    cpus = settings.workers + settings.learners * threads
    with _connected(settings.address, cpus):
        if settings.learners and device != "cpu":
            lack = _lack_of_gpus(settings)
            if lack and device == "cuda":
                raise BadValue(f'device is "cuda", but {lack}, or use "cpu" or "auto"')
            device = "cpu" if lack else "cuda"
        _require_cpus(cpus if device == "cpu" else settings.workers)
        yield device


@contextmanager
def _connected(address: str, cpus: int, setting: str = "rllib.address") -> Iterator[None]:
    with ExitStack() as stack:
        if not ray.is_initialized():
            home = None if address else stack.enter_context(tempfile.TemporaryDirectory())
            stack.callback(ray.shutdown)
            if home is None:
                _join(address, setting)
            else:
                _start(Path(home), cpus)
        yield


def _require_cpus(cpus: int) -> None:
    # Ray would wait for ever for CPUs that are not there.
    if (found := ray.cluster_resources().get("CPU", 0)) < cpus:
        raise BadValue(
            f"rllib.workers and rllib.learners need {cpus} CPUs, but the Ray cluster has "
            f"{found:g}; lower them, or add nodes"
        )


def _lack_of_gpus(settings: RLlibSettings) -> str | None:
    """Say why the cluster cannot give each learner a GPU, if it cannot."""
    if (found := ray.cluster_resources().get("GPU", 0)) < settings.learners:
        return (
            f"rllib.learners = {settings.learners} needs a GPU for each, and the Ray cluster has "
            f"{found:g}; lower it, add nodes"
        )
    # Ray counts a node's GPUs even if its torch is a build that cannot use them.
    answer = ray.remote(num_cpus=0, num_gpus=1)(_finds_cuda).remote()
    try:
        usable = ray.get(answer, timeout=settings.timeout)
    except ray.exceptions.GetTimeoutError:
        ray.cancel(answer, force=True)
        return (
            f"no GPU of the Ray cluster came free in rllib.timeout = {settings.timeout:g} seconds; "
            "try later"
        )
    return None if usable else "torch finds no CUDA on the cluster's GPU node; install a CUDA build"


def _finds_cuda() -> bool:
    import torch

    return torch.cuda.is_available()


def _start(home: Path, cpus: int) -> None:
    # Ray asks the cloud metadata addresses where it runs, unless it finds this file in HOME.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    inherited = {
        "HOME": str(home),
        "USERPROFILE": str(home),  # where Windows takes `~` from
        "PYTHONUSERBASE": site.getuserbase(),  # so that the workers still find `pip --user`
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, this makes Ray use the loopback address on Linux too.
        ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0",
    }
    # Ray's access token stays in the real HOME, where any later session will look for it.
    ensure_token_if_auth_enabled()
    if (token := Path.home() / ".ray" / "auth_token").exists():
        inherited["RAY_AUTH_TOKEN_PATH"] = os.environ.get("RAY_AUTH_TOKEN_PATH", str(token))
    environment, spreads = dict(os.environ), ray_constants.ENABLE_RAY_CLUSTER
    os.environ.update(inherited)
    ray_constants.ENABLE_RAY_CLUSTER = False  # This process read that variable on importing Ray.
    try:
        ray.init("local", num_cpus=cpus, include_dashboard=False, **_QUIET)
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = spreads
        for name in inherited:
            del os.environ[name]
        os.environ.update(environment)


def _join(address: str, setting: str) -> None:
    try:
        if address != "auto":
            _knock(address)
        ray.init(address, **_QUIET)
    except OSError as error:
        raise BadValue(
            f"cannot reach a Ray cluster at {setting} = {address!r}: {error.strerror or error}"
        ) from None
    except (RuntimeError, ray.exceptions.RayError) as error:  # another version, or no token
        raise BadValue(f"cannot join the Ray cluster at {address}: {error}") from None


def _knock(address: str) -> None:
    """Raise an `OSError` unless a head node could be there. Ray itself would retry for minutes."""
    host, _, port = address.rpartition(":")
    socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    if os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true"):
        return
    with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            grpc.channel_ready_future(channel).result(_CONNECT_SECONDS)
        except grpc.FutureTimeoutError:
            raise ConnectionError("what listens there is not a head node's GCS port") from None
