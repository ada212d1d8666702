"""Old import paths, which programs and pickles name, lead to the modules that have moved."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    f"{package}.{old}": f"{package}.{folder}{new or old}"
    for package, folder, names in (
        ("golf_env", "support.", "arguments extras files schema"),
        ("golf_env", "core.", "actions cards rules view layout:observation"),
        ("golf_env", "engine.", "decisions game tables positions:real_table"),
        ("golf_env", "recording.", "recorder records"),
        ("golf_env", "envs.", "aec batch settings spaces transitions"),
        ("golf_agents", "", "evaluation.statistics:statistics"),
        ("golf_agents", "models.", "checkpoints value_network players.sb3_inputs:sb3_inputs"),
        ("golf_agents", "players.", "adapters base bots champion loading policy sb3_models"),
        ("golf_agents", "players.", "shipped"),
        ("golf_agents", "methods.", "evaluation.groups:groups evaluation.group_runs:group_runs"),
        ("golf_agents", "envs.", "gymnasium_envs one_seat pool players.pool:pool"),
        ("golf_agents.envs", "", "greedy_replies:replies"),
        (
            "golf_train",
            "",
            "rllib_settings:config_tables exploit:best_response torch_networks:ppo.networks",
        ),
        ("golf_train", "rllib.", "rllib_cluster:cluster rllib_module:module"),
    )
    for old, _, new in (name.partition(":") for name in names.split())
} | dict.fromkeys(["golf_agents.luck", "golf_agents.play.luck"], "golf_env.engine.luck")


class _Redirect:
    """Python's finder and loader for an old path. The module that it gives is the new one."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])


def link_old_paths(package: str) -> None:
    """Give a package its old attributes. Left to the import system, `exploit` would be replaced."""
    for old, new in MOVED.items():
        if old.rpartition(".")[0] == package and new in sys.modules:
            sys.modules[old] = sys.modules[new]
            vars(sys.modules[package]).setdefault(old.rpartition(".")[2], sys.modules[new])


sys.meta_path.append(_Redirect())
