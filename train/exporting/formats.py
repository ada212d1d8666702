"""A policy module as the bytes of a file, checked against the module before they are handed out."""

import io
import json
import logging
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO

from golf_agents.models import HEADER_KEY, probe_positions
from golf_agents.players import fixed_randomness
from golf_env.core import OBSERVATION_VERSION, stored_rules
from golf_env.support import VERSION, Array, BadValue, describe
from golf_train.exporting.modules import PolicyModule, sb3_model
from golf_train.sb3 import GolfVecEnv

# A file's bytes, and a function that gives its logits for observations and masks.
Exported = tuple[bytes, Callable[[Array, Array], Any]]

# Rounding stays far below the larger of these, and a wrong trace far above.
_TOLERANCE, _SHARE_OF_LARGEST_LOGIT = 1e-3, 1e-4


def serialise(module: PolicyModule, name: str, ending: str) -> bytes:
    """Return the file for an ending, or raise if it would not give the module's logits."""
    observations, masks = probe_positions(module.rules, module.observation)
    example = torch.tensor(observations[:5]), torch.tensor(masks[:5])
    try:
        with _quietly(), fixed_randomness(0):
            data, run = {".onnx": _onnx, ".pt2": _pt2, ".zip": _zip}[ending](module, example)
            largest = module(torch.tensor(observations), torch.tensor(masks))[0][masks].abs().max()
            tolerance = max(_TOLERANCE, _SHARE_OF_LARGEST_LOGIT * largest.item())
            # Tracing can freeze the size of its example, or a branch that the example took.
            for rows in (slice(7, 8), slice(None)):
                wanted = module(torch.tensor(observations[rows]), torch.tensor(masks[rows]))[0]
                found = run(observations[rows], masks[rows])
                gap = np.abs(np.asarray(found) - wanted.detach().numpy())[masks[rows]].max()
                if not gap <= tolerance:
                    raise BadValue(f"the file's logits would be off by {gap:.3g}")
    except Exception as error:
        cause = describe(error.__cause__ or error).splitlines()[0]
        raise BadValue(
            f"cannot export {name} to {ending}: {cause}. Its forward must do the same operations "
            "for any observations and any number of them"
        ) from error
    return data


def _metadata(module: PolicyModule) -> dict[str, str]:
    fields = {
        "observation_version": OBSERVATION_VERSION,
        "observation": module.observation,
        "version": VERSION,
        "rules": stored_rules(module.rules),
    }
    return {HEADER_KEY: json.dumps(fields)}


def _program(module: PolicyModule, example: Any) -> torch.export.ExportedProgram:
    batch = {0: torch.export.Dim.DYNAMIC}
    program = torch.export.export(module, example, dynamic_shapes=(batch, batch))
    for node in program.graph.nodes:  # These hold the paths of the exporter's own machine.
        node.meta.pop("stack_trace", None)
    return program


def _onnx(module: PolicyModule, example: Any) -> Exported:
    import onnxruntime

    exported = torch.onnx.export(
        _program(module, example),
        input_names=["observation", "action_mask"],
        output_names=["logits", "value"],
        dynamic_shapes=({0: "N"}, {0: "N"}),
        verbose=False,
    )
    assert exported is not None
    exported.model.metadata_props.update(_metadata(module))
    data = exported.model_proto.SerializeToString()
    session = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
    return data, lambda x, mask: session.run(["logits"], {"observation": x, "action_mask": mask})[0]


def _pt2(module: PolicyModule, example: Any) -> Exported:
    file = io.BytesIO()
    torch.export.save(_program(module, example), file, extra_files=_metadata(module))
    loaded = torch.export.load(io.BytesIO(file.getvalue())).module()
    return file.getvalue(), lambda x, mask: loaded(torch.tensor(x), torch.tensor(mask))[0].detach()


def _zip(module: PolicyModule, example: Any) -> Exported:
    file, env = io.BytesIO(), GolfVecEnv(64, 0, rules=module.rules, observation=module.observation)
    sb3_model(module, env, {}).save(file)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(HEADER_KEY, _metadata(module)[HEADER_KEY])
    heads = MaskablePPO.load(io.BytesIO(file.getvalue()), device="cpu").policy.mlp_extractor.eval()
    return file.getvalue(), lambda x, _: heads.forward_actor(torch.tensor(x)).detach()


@contextmanager
def _quietly() -> Iterator[None]:
    """Keep torch's exporter from printing its notes, and whole graphs when it fails."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)
