"""Any ONNX model as a policy, through ONNX Runtime."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from golf_agents.models.checkpoints import HEADER_KEY, check_policy_fit
from golf_agents.models.probes import probe_positions
from golf_agents.players.policy_agent import TIE, PolicyAgent, PolicyModel
from golf_env import Rules
from golf_env.core import (
    OBSERVATION_VERSION,
    OBSERVATIONS,
    observation_kind,
    observation_size,
    resolve_rules,
)
from golf_env.support import Array, BadValue, flag, require_extra

# ONNX's names for NumPy's types. The others have the same names in both.
_FRACTIONS = {"float": "float32", "double": "float64", "float16": "float16"}
_FOLDER_OF_WEIGHTS = "session.model_external_initializers_file_folder_path"
_ROUNDING_OF_A_SUM = 5e-3  # of probabilities in 16 bits


class _Unusable(BadValue):
    """ONNX Runtime cannot open a model."""


class OnnxModel(PolicyModel):
    """An ONNX model. Those that we exported have their rules, and hide the totals by themselves.

    Args:
        data: The whole model, which no file can change any more.
        path: The file that it came from.
    """

    thread_safe = True

    def __init__(self, data: bytes, path: Path, name: str, single_round: bool | None) -> None:
        self._arguments = data, path, name, single_round
        self.name, self._single_round = name, single_round
        self.sha256 = hashlib.sha256(data).hexdigest()
        with _runtime(name) as (runtime, options):
            # It would look for weights in the current folder. Under a file's path it finds none.
            options.add_session_config_entry(_FOLDER_OF_WEIGHTS, str(path))
            self._session = runtime.InferenceSession(data, options, ["CPUExecutionProvider"])
        self._ends_in_softmax: dict[Rules, bool] = {}
        self._inspect()
        if self.rules:
            self.tie = TIE  # Only our own exports have slots that tie but for rounding.

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxModel, self._arguments  # A session cannot be pickled.

    def observation(self, rules: Rules) -> str:
        """Return the kind of observation that has the model's size. An open size means `full`."""
        shape = self._inputs[self._input][0]
        if len(shape) == 2 and not isinstance(shape[1], int):
            return "full"
        if len(shape) == 2 and (kind := observation_kind(rules, shape[1])):
            return kind
        raise BadValue(
            f"{self.name} takes observations of shape ({', '.join(map(str, shape))}), but "
            f"{rules.num_players} players under these rules have "
            + " or ".join(f"(N, {observation_size(rules, kind)}) ({kind})" for kind in OBSERVATIONS)
        )

    def is_single_round(self, rules: Rules) -> bool | None:
        """Return what the user said. Our own exports need nothing hidden."""
        if self._single_round is None and self.rules:
            return False
        return self._single_round

    def how_to_state_single_round(self) -> str:
        """Name the option that follows a path."""
        return f"write {self.name}:single_round=true if it did, or else single_round=false"

    def check(self, rules: Rules, transfer: bool) -> None:
        """Raise unless the model's rules, if it names any, and its sizes fit these rules."""
        if self.rules and not transfer:
            check_policy_fit(self.name, self.rules, rules)
        self._gives_probabilities(rules)

    def forward(self, rules: Rules, observations: Array, masks: Array) -> Array:
        """Return the model's logits, or the logarithms of its probabilities."""
        ratings = self._ratings(observations, masks)
        if not self._gives_probabilities(rules):
            return ratings
        if not _are_probabilities(ratings):
            raise BadValue(
                f"{self.name} gives outputs that add up to 1 in some positions but not in others; "
                "export it without its last step, so that it gives logits everywhere"
            )
        return np.asarray(np.log(ratings.clip(min=np.finfo(np.float64).tiny)))

    def values(self, rules: Rules, observations: Array, masks: Array) -> Array:
        """Return the output named `value`."""
        if "value" not in (output.name for output in self._session.get_outputs()):
            raise BadValue(f"{self.name} has no output named value")
        values = self._run(observations, masks, "value")
        if values.size != len(masks):
            raise BadValue(f"{self.name} must give a value for each table, not {values.shape}")
        return values.ravel()

    def _gives_probabilities(self, rules: Rules) -> bool:
        """Run the model once, and tell whether it ends in a softmax.

        One row that is no distribution proves that it does not. Otherwise `forward` holds every
        later row to being one.
        """
        if rules not in self._ends_in_softmax:
            ratings = self._ratings(*probe_positions(rules, self.observation(rules)))
            self._ends_in_softmax[rules] = _are_probabilities(ratings)
        return self._ends_in_softmax[rules]

    def _ratings(self, observations: Array, masks: Array) -> Array:
        if (logits := self._run(observations, masks, self._logits)).shape != masks.shape:
            raise BadValue(
                f"{self.name} must give logits of shape {masks.shape}, not {logits.shape}"
            )
        if np.isnan(logits).any():
            raise BadValue(f"{self.name} must give a number for each action, but gave NaN")
        return logits

    def _inspect(self) -> None:
        """Find the session's inputs, outputs and rules, or raise if they are not a policy's."""
        session = self._session
        self._inputs = {
            x.name: (x.shape, x.type[len("tensor(") : -1]) for x in session.get_inputs()
        }
        outputs = [each.name for each in session.get_outputs()]
        others = [name for name in self._inputs if name != "action_mask"]
        if len(others) != 1 or ("logits" not in outputs and len(outputs) > 1):
            raise BadValue(
                f"{self.name} must take observation, and perhaps action_mask, and give logits; "
                f"but it takes {list(self._inputs)} and gives {outputs}"
            )
        self._input, self._logits = others[0], "logits" if "logits" in outputs else outputs[0]
        if (kind := self._inputs[self._input][1]) not in _FRACTIONS:
            raise BadValue(
                f"{self.name} takes observations as {kind}, which would cut off their fractions; "
                "give it a float input, and quantise inside the model"
            )
        if header := session.get_modelmeta().custom_metadata_map.get(HEADER_KEY):
            self.rules = self._rules_in(header)

    def _rules_in(self, header: str) -> Rules:
        try:
            fields = json.loads(header)
            if fields.get("observation_version", 0) > OBSERVATION_VERSION:
                raise BadValue("its observations are newer than this release; upgrade")
            return resolve_rules(None, fields["rules"])
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise BadValue(f"{self.name}: cannot read the rules in its metadata: {error}") from None

    def _run(self, seen: Array, masks: Array, output: str) -> Array:
        given, count = {"action_mask": masks, self._input: seen}, len(seen)
        # Many exporters fix the batch's size, most often at 1. The last batch is filled up.
        fixed = self._inputs[self._input][0][0]
        size = fixed if isinstance(fixed, int) and fixed > 0 else max(count, 1)
        batches = np.arange(-(-count // size) * size).clip(max=count - 1).reshape(-1, size)
        try:
            given = {n: given[n].astype(_FRACTIONS.get(k, k)) for n, (_, k) in self._inputs.items()}
            feeds = ({name: array[rows] for name, array in given.items()} for rows in batches)
            parts = [self._session.run([output], feed)[0] for feed in feeds]
            return np.concatenate(parts, dtype=np.float64)[:count]
        except Exception as error:
            raise BadValue(
                f"{self.name} failed on observations of shape {seen.shape}: {error}"
            ) from None


def _are_probabilities(ratings: Array) -> bool:
    return bool(ratings.min() >= 0 and np.allclose(ratings.sum(axis=1), 1, _ROUNDING_OF_A_SUM))


@contextmanager
def _runtime(name: str) -> Iterator[tuple[Any, Any]]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        yield onnxruntime, options
    except Exception as error:
        raise _Unusable(f"{name}: not a usable ONNX model: {error}") from None


def load_onnx(path: Path, name: str, seed: int, single_round: bool | None = None) -> PolicyAgent:
    """Load an ONNX file. `single_round` is as for `from_policy`."""
    require_extra("onnx", "an ONNX model")
    if single_round is not None:
        single_round = flag("single_round", single_round)
    if not (path := path.absolute()).is_file():
        raise BadValue(f"there is no ONNX model at {name!r}")
    try:
        model = OnnxModel(path.read_bytes(), path, name, single_round)
    except _Unusable:  # Its weights lie in other files; or it is damaged, and fails again.
        with _runtime(name) as (runtime, options):  # It refuses files outside the folder.
            whole = runtime.ModelCompiler(options, path).compile_to_bytes()
        model = OnnxModel(whole, path, name, single_round)
    return PolicyAgent(model, name, seed=seed)
