"""Any ONNX model as an agent, through ONNX Runtime."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from golf_agents.models.checkpoints import HEADER_KEY, check_fit
from golf_agents.models.probes import probe_positions
from golf_agents.players.base import CheckedAgent
from golf_agents.players.loading.names import AgentName
from golf_agents.players.own.single_round import policy_inputs, refuse_if_totals_matter
from golf_agents.players.policy import TIE, pick_actions
from golf_env import Decisions, Rules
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


class OnnxAgent(CheckedAgent):
    """Plays the legal action that a model rates highest, or samples from their softmax."""

    thread_safe = can_sample = can_transfer = True

    def __init__(self, name: AgentName, seed: int, single_round: bool | None = None) -> None:
        require_extra("onnx", "an ONNX model")
        super().__init__(seed)
        self.path, self.name = name.path.absolute(), name.text
        self.single_round = None if single_round is None else flag("single_round", single_round)
        self._read()

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_session"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._session = self._new_session()

    def check(self, rules: Rules) -> None:
        """Raise unless the model's rules, if it names any, and its sizes fit these rules."""
        if self.rules and not self.transfer:
            check_fit(self.name, self.rules, rules)
        self._gives_chances(rules)

    def check_before_play(self, rules: Rules) -> None:
        """Raise if it matters whether the model trained on single rounds, unless told."""
        if self.single_round is None and not self.rules:  # Our exports hide what they have to.
            how = f"write {self.name}:single_round=true if it did, or else single_round=false"
            refuse_if_totals_matter(self.name, self._best, rules, self._observation(rules), how)

    def _best(self, observations: Array, masks: Array) -> Array:
        return pick_actions(self, self._ratings(observations, masks), masks, False, 0.0)

    def _choose(self, decisions: Decisions) -> Array:
        # Only our own exports have slots that tie but for rounding.
        logits, tie = self._logits_of(decisions), TIE if self.rules else 0.0
        return pick_actions(self, logits, decisions.action_masks(), self.sample, tie)

    def _logits_of(self, decisions: Decisions) -> Array:
        ratings = self._ratings(self._inputs_for(decisions), decisions.action_masks())
        if self._gives_chances(decisions.rules):
            return np.asarray(np.log(ratings.clip(min=np.finfo(np.float64).tiny)))
        return ratings

    def _gives_chances(self, rules: Rules) -> bool:
        """Try the model, and tell whether it ends in a softmax."""
        if rules not in self._tried:
            ratings = self._ratings(*probe_positions(rules, self._observation(rules)))
            self._tried[rules] = ratings.min() >= 0 and np.allclose(ratings.sum(axis=1), 1, 5e-3)
        return self._tried[rules]

    def _ratings(self, observations: Array, masks: Array) -> Array:
        if (logits := self._run(observations, masks, self._logits)).shape != masks.shape:
            raise BadValue(
                f"{self.name} must give logits of shape {masks.shape}, not {logits.shape}"
            )
        if np.isnan(logits).any():
            raise BadValue(f"{self.name} must give a number for each action, but gave NaN")
        return logits

    def _values_of(self, decisions: Decisions) -> Array:
        if "value" not in (output.name for output in self._session.get_outputs()):
            raise BadValue(f"{self.name} has no output named value")
        values = self._run(self._inputs_for(decisions), decisions.action_masks(), "value")
        if values.size != len(decisions):
            raise BadValue(f"{self.name} must give a value for each table, not {values.shape}")
        return values.ravel()

    def _read(self) -> None:
        """Take the whole model into memory, where no file can change it, and open it."""
        if not self.path.is_file():
            raise BadValue(f"there is no ONNX model at {self.name!r}")
        self._model = self.path.read_bytes()
        try:
            self._session = self._new_session()
        except BadValue:  # Its weights lie in other files; or it is damaged, and fails again.
            with self._runtime() as (runtime, options):  # It refuses files outside the folder.
                self._model = runtime.ModelCompiler(options, self.path).compile_to_bytes()
            self._session = self._new_session()
        self.sha256 = hashlib.sha256(self._model).hexdigest()
        self._inspect()

    def _new_session(self) -> Any:
        """Open the model from its bytes alone."""
        with self._runtime() as (runtime, options):
            # It would look for weights in the current folder. Under a file's path it finds none.
            options.add_session_config_entry(_FOLDER_OF_WEIGHTS, str(self.path))
            return runtime.InferenceSession(self._model, options, ["CPUExecutionProvider"])

    @contextmanager
    def _runtime(self) -> Iterator[tuple[Any, Any]]:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            yield onnxruntime, options
        except Exception as error:
            raise BadValue(f"{self.name}: not a usable ONNX model: {error}") from None

    def _inspect(self) -> None:
        """Find the session's inputs, outputs and rules, or raise if they are not a policy's."""
        session, self._tried = self._session, dict[Rules, bool]()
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

    def _observation(self, rules: Rules) -> str:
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

    def _inputs_for(self, decisions: Decisions) -> Array:
        return policy_inputs(decisions, self._observation(decisions.rules), self.single_round)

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
