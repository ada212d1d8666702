"""The objects that are kept as pickles: how a release made each, and how a test goes on from it.

The releases ran this file too, so it uses public names only. Pickles name the players below.
"""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
from released_data import FIRST, OWN_SWEEP, THIRD, current_settings, plain

import golf_agents
import golf_train
from golf_agents import Pool, compare, evaluate, from_policy, from_sb3, load, tournament
from golf_env import Rules, golf_v0, render_ansi

_BOTS = ["greedy-v0", "random-v0"]
_SHORT = {"record": False, "opponents": "greedy-v0"}
ENDLESS = {"endless": True, "ranks": "A 5 K", "card_values": {"5": -3}}


def last_legal(observations, masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


class FirstLegal:
    def act(self, view):
        return view.legal_actions[0]


class Counter:
    remembers, moves = True, 0

    def act(self, view):
        self.moves += 1
        return view.legal_actions[self.moves % len(view.legal_actions)]


class Unannounced:
    """It keeps a count, and does not say so."""

    moves = 0

    def act(self, view):
        self.moves += 1
        return view.legal_actions[self.moves % len(view.legal_actions)]


def counting(observations, masks, states):
    return np.where(states[:, 0] % 3, masks.argmax(axis=1), last_legal(None, masks)), states + 1


class Lowest(golf_agents.Agent):
    name = "lowest"

    def choose(self, decisions):
        return decisions.action_masks().argmax(axis=1)


def last_listed(prompts):
    return [re.findall(r"\[[a-z]+(?: \d)?\]", prompt)[-1] for prompt in prompts]


def legal(masks, turn):
    """Pick a legal action in each row, in a way that varies and needs no random numbers."""
    rows = [np.flatnonzero(mask) for mask in masks]
    return np.array([row[turn * 7 // 3 % len(row)] if len(row) else 0 for row in rows])


def play_aec(env, moves=2**63):
    seen = []
    for turn, agent in enumerate(env.agent_iter(moves)):
        observation, reward, terminated, *_ = env.last()
        seen.append([agent, observation["observation"], reward, terminated])
        env.step(None if terminated else legal([observation["action_mask"]], turn)[0])
    return seen


def play_batch(batch, moves):
    return [batch.step(legal(batch.decisions().action_masks(), turn)) for turn in range(moves)]


def play_seat(env, moves):
    seen = []
    for turn in range(moves):
        seen.append(env.step(legal([env.action_masks()], turn)[0])[:4])
        if seen[-1][2]:
            seen.append(env.reset()[0])
    return seen


def play_seats(env, moves):
    return [env.step(legal(env.action_masks(), turn))[:3] for turn in range(moves)]


def aec():
    env = golf_v0.env(num_players=3, num_rounds=2, max_turns=6, jokers=2, render_mode="ansi")
    env.reset(seed=1)
    play_aec(env, 45)
    return env


def batch(**keywords):
    env = golf_v0.BatchEnv(3, seed=2, num_rounds=2, max_turns=5, **keywords)
    env.reset()
    play_batch(env, 55)
    return env


def pool():
    return Pool(["greedy-v0", load("random-v0", seed=3)], [1, 3])


def seat(**changes):
    settings = {"num_rounds": 2, "max_turns": 5, "record": True, "render_mode": "ansi"}
    env = gymnasium.make("golf_agents:Golf-v0", **{"opponents": pool()} | settings | changes)
    env.reset(seed=4)
    play_seat(env, 15)
    return env


def vector(**changes):
    settings = {"num_rounds": 2, "max_turns": 5, "record": True, "render_mode": "ansi"}
    env = gymnasium.make_vec("golf_agents:Golf-v0", 3, **{"opponents": pool()} | settings | changes)
    env.reset(seed=5)
    play_seats(env, 15)
    return env


def sb3_vector():
    from golf_train.sb3 import GolfVecEnv

    env = GolfVecEnv(3, seed=6, opponents=pool(), num_rounds=2, max_turns=5, record=True)
    env.reset()
    play_seats(env, 15)
    return env


def sb3_agent():
    from sb3_contrib import MaskablePPO

    env = gymnasium.make("golf_agents:Golf-v0", observation="raw")
    return from_sb3(MaskablePPO("MlpPolicy", env, seed=0, policy_kwargs={"net_arch": [4]}))


def view():
    env = aec()
    return env.view(env.agent_selection)


def base_view():
    env = batch()
    return env.decisions().view(0)


def uncapped_view():
    view = base_view()
    return replace(view, rules=replace(view.rules, max_turns=100))


def exploitation():
    tiny = {"steps": 64, "ppo.tables": 8, "ppo.rollout_steps": 8, "eval.games": 2, "threads": 1}
    keywords = {"games": 8, "num_rounds": 1, "luck": False, "show_training": False}
    return golf_train.exploit("greedy-v0", overrides=tiny, **keywords)


def on_from_aec(env):
    now = [env.render(), env.state(), env.view("player_0"), play_aec(env), env.record().actions]
    env.reset()
    return [*now, play_aec(env, 5)]


def on_from_batch(env):
    return [env.view(1, 0), env.observe(1), env.state(), play_batch(env, 50), env.reset()]


def on_from_recording_batch(env):
    return [env.record(0).actions, on_from_batch(env), records_of(env)]


def on_from_seat(env):
    now = [env.render(), env.view(), env.record().actions, play_seat(env, 40), records_of(env)]
    env.set_opponents("greedy-v0")
    return [*now, env.reset(seed=7)[0], play_seat(env, 5)]


def on_from_vector(env):
    now = [env.render(), env.view(1), play_seats(env, 40), records_of(env)]
    env.set_opponents("greedy-v0")
    return [*now, env.reset(seed=7)[0], play_seats(env, 5)]


def on_from_sb3_vector(env):
    now = [env.env_method("view"), play_seats(env, 40), records_of(env)]
    env.set_opponents("greedy-v0")
    env.seed(7)
    return [*now, env.reset(), play_seats(env, 5)]


def records_of(env):
    return [[record.actions, record.totals] for record in env.take_records()]


def on_from_view(view):
    assert golf_v0.from_view(view, seed=8).view(f"player_{view.seat}") == view
    return [view, render_ansi(view), golf_v0.observe(view)]


def on_from_record(record):
    end = golf_v0.replay(record, seed=9)
    same = type(record).from_json(record.to_json()) == record
    return [record.rules, record.players, record.actions, record.totals, same, play_aec(end, 10)]


def on_from_rules(rules):
    env = golf_v0.env(rules=rules)
    env.reset(seed=10)
    return [rules, rules == env.rules, len({rules, env.rules}), play_aec(env, 10)]


def on_from_config(config):
    changed = golf_train.load_config(config, ["seed=1"])
    return [current_settings(config.model_dump()), changed.seed]


def on_from_pool(pool):
    env = gymnasium.make("golf_agents:Golf-v0", opponents=pool, num_rounds=1, max_turns=5)
    return [pool.weights, env.reset(seed=11)[0], play_seat(env, 30)]


def moves_of(agent, **rules):
    """Return what an agent plays in every seat at four tables."""
    env = golf_v0.BatchEnv(4, seed=12, **{"num_rounds": 2, "max_turns": 5} | rules)
    env.reset()
    played = []
    for _ in range(30):
        played.append((actions := agent.act_batch(env)).tolist())
        env.step(actions)
    return played


def on_from_agent(agent):
    found = [agent.name, agent.sha256, moves_of(agent), agent.act(base_view())]
    assert evaluate([agent, "greedy-v0"], 2, luck=False, num_rounds=1, max_turns=5).games == 2
    return found


def on_from_champion(champion):
    return [on_from_agent(champion), champion.analyse(uncapped_view())]


def on_from_result(result):
    written = (str(result), result.to_json(), result.to_csv(), result.to_html())
    figures = {key: value for key, value in result.to_dict().items() if key != "intervals"}
    return [figures, ["greedy-v0" in text for text in written]]


def transitions():
    env, actions = golf_v0.BatchEnv(1, seed=14, num_rounds=1, max_turns=2), []
    steps = [env.reset()]
    for turn in range(12):
        actions.append(legal(steps[-1].action_mask, turn))
        steps.append(env.step(actions[-1]))
    return golf_v0.seat_transitions(steps, actions)


def trained(run, **options):
    release = THIRD if run in THIRD.names_in("runs") else FIRST
    agent = load(release.samples / "runs" / run, seed=15, **options)
    agent.name = run
    return agent


def own_network():
    from released_networks import Counting

    return trained("own_network", network=Counting)


def onnx_agent():
    agent = load(THIRD.samples / "exports" / "policy.onnx", seed=15)
    agent.name, agent.path = "policy.onnx", Path("policy.onnx")
    return agent


def search_exploitation():
    tiny = {"steps": 64, "champion.tables": 4, "champion.updates": 1, "eval.games": 2}
    keywords = {"games": 8, "num_rounds": 1, "luck": False, "show_training": False}
    return golf_train.exploit("greedy-v0", overrides=tiny, method="search", **keywords)


def sweep():
    with tempfile.TemporaryDirectory() as folder:
        config = THIRD.samples / "sweep.toml"
        return golf_train.sweep(config, folder, {"steps": 256}, progress=False, **OWN_SWEEP)


def groups():
    methods = {"bots": _BOTS, "trained": ["ppo-v0", "ppo-v1"]}
    return golf_agents.compare_groups(methods, "greedy-v0", 8, num_rounds=1)


def dataset():
    agents = ["champion-v0:objective=margin", "greedy-v0"]
    settings = {"judge": agents[0], "explore": 0.2, "observation": "raw"}
    return golf_agents.collect(agents, 1, 16, **settings, num_rounds=1, max_turns=2)


def spiel_state():
    import pyspiel

    import golf_env.open_spiel  # noqa: F401  It registers the game.

    state = pyspiel.load_game("python_six_card_golf", {"num_rounds": 2}).new_initial_state()
    on_from_state(state)
    return state


def on_from_state(state):
    for turn in range(30):
        state.apply_action(state.legal_actions()[turn % 2])
    return [str(state), state.information_state_string(0), np.array(state.observation_tensor(1))]


def on_from_policy(agent):
    decisions = batch().decisions()
    return [on_from_agent(agent), agent.probabilities(decisions), agent.values(decisions)]


def on_from_module(module):
    import torch

    decisions = batch().decisions()
    masks = decisions.action_masks()
    logits, values = module(torch.tensor(decisions.observe()), torch.tensor(masks))
    return [logits.detach().numpy()[masks], values.detach().numpy()]


def on_from_dataset(data):
    return [data.arrays(), {k: v for k, v in data.metadata().items() if k != "versions"}]


def on_from_steps(env):
    return play_seats(env, 40) if hasattr(env, "num_envs") else play_seat(env, 40)


def on_from_new_config(config):
    return [
        on_from_config(config),
        golf_train.load_config(config, ["observation=raw"]).network.kind,
    ]


def endless_aec():
    env = golf_v0.env(num_rounds=2, max_turns=6, render_mode="ansi", **ENDLESS)
    env.reset(seed=17)
    play_aec(env, 35)
    return env


def text_seat():
    env = gymnasium.make("golf_agents:GolfText-v0", opponents="greedy-v0", num_rounds=1)
    env.reset(seed=18)
    env.step("[flip 1]")
    return env


def on_from_text_seat(env):
    replies = ("[flip 2]", "[draw]", "[place 3]", "[take]", "[place 4]")
    return [env.step(reply)[:4] for reply in replies]


def recurrent_network():
    from released_training import Remembering

    return trained("recurrent", network=Remembering)


def network_spec():
    from released_training import Remembering

    specs = []

    class Noting(Remembering):
        def __init__(self, spec):
            super().__init__(spec)
            specs.append(spec)

    trained("recurrent", network=Noting).act(base_view())
    return specs[0]


def built_in():
    from golf_train.algorithms import BuiltIn

    return BuiltIn(network_spec(), "mlp", hidden=[2])


def on_from_built_in(network):
    import torch

    return list(network(torch.tensor(batch(observation="glimpse").decisions().observe("glimpse"))))


def on_from_spec(spec):
    grids = spec.layout["grids"]
    return [spec.observation_size, spec.num_actions, spec.rules, grids.start, grids.stop]


def own_config():
    return golf_train.load_config(THIRD.samples / "own_algorithm.toml")


def parallel():
    env = golf_v0.parallel_env(num_rounds=2, max_turns=5, on_illegal="substitute")
    env.reset(seed=19)
    return env


def on_from_parallel(env):
    seen = [env.reset(seed=20)[0]]
    for turn in range(20):
        seen.append(env.step(dict.fromkeys(env.agents, turn % 9))[:3])
    return seen


def mixed_pool():
    """Return a pool that has drawn a member for each seat of some games."""
    members = ["greedy-v0", Counter(), from_policy(last_legal, single_round=True)]
    agent = Pool(members, [1, 2, 1]).seeded(21)
    moves_of(agent)
    return agent


def stacked_sb3_agent():
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

    from golf_train.sb3 import GolfVecEnv

    env = VecFrameStack(VecNormalize(GolfVecEnv(2, seed=0, observation="raw", num_rounds=1)), 2)
    small = {"n_steps": 16, "batch_size": 32, "policy_kwargs": {"net_arch": [1]}}
    return from_sb3(MaskablePPO("MlpPolicy", env, seed=0, **small).learn(32))


# For each pickle, what makes the object and what goes on from it.
OBJECTS = {
    "aec": (aec, on_from_aec),
    "batch": (lambda: batch(copy=False), on_from_batch),
    "recording_batch": (lambda: batch(record=True), on_from_recording_batch),
    "seat": (seat, on_from_seat),
    "vector": (vector, on_from_vector),
    "sb3_vector": (sb3_vector, on_from_sb3_vector),
    "view": (view, on_from_view),
    "decisions": (lambda: batch().decisions(), lambda d: [d.observe(), d.view(2), len(d)]),
    "step": (lambda: play_batch(batch(), 1)[0], plain),
    "transitions": (transitions, plain),
    "record": (lambda: aec().record(), on_from_record),
    "rules": (lambda: Rules(num_players=4, cards=9, jokers=3, final_turn=True), on_from_rules),
    "config": (lambda: golf_train.load_config(THIRD.samples / "all_seats.toml"), on_from_config),
    "pool": (pool, on_from_pool),
    "match": (lambda: evaluate(_BOTS, 8, num_rounds=1), on_from_result),
    "comparison": (lambda: compare(_BOTS, "greedy-v0", 8, num_rounds=1), on_from_result),
    "tournament": (lambda: tournament(_BOTS, 8, num_rounds=1), on_from_result),
    "exploitation": (exploitation, on_from_result),
    "action_value": (lambda: load("champion-v0").analyse(uncapped_view())[0], plain),
    "random": (lambda: load("random-v0", seed=15), on_from_agent),
    "greedy": (lambda: load("greedy-v0", seed=15), on_from_agent),
    "shipped_ppo": (lambda: load("ppo-v0", seed=15, sample=True), on_from_agent),
    "shipped_champion": (lambda: load("champion-v0", seed=15, depth=2), on_from_champion),
    "policy": (lambda: trained("one_seat", sample=True), on_from_agent),
    "stock_policy": (lambda: trained("ppo_stock"), on_from_agent),
    "champion": (lambda: trained("champion", objective="margin"), on_from_champion),
    "function_agent": (lambda: from_policy(last_legal, single_round=True), on_from_agent),
    "view_agent": (lambda: load(FirstLegal()), on_from_agent),
    "sb3_agent": (sb3_agent, on_from_agent),
    "luckless_batch": (lambda: batch(remove_luck=True), on_from_batch),
    "luckless_vector": (lambda: vector(remove_luck=True, max_episode_steps=9), on_from_steps),
    "greedy_seat": (lambda: seat(**_SHORT), on_from_steps),
    "greedy_vector": (lambda: vector(**_SHORT), on_from_steps),
    "remembering_seat": (lambda: seat(opponents=Counter()), on_from_steps),
    "recurrent_vector": (lambda: vector(opponents=from_policy(counting, state=[0])), on_from_steps),
    "new_config": (lambda: golf_train.load_config("demo"), on_from_new_config),
    "shipped_ppo_v1": (lambda: load("ppo-v1", seed=15), on_from_policy),
    "relations_policy": (lambda: trained("all_seats", sample=True), on_from_policy),
    "own_network": (own_network, on_from_policy),
    "onnx_agent": (onnx_agent, on_from_policy),
    "module": (lambda: golf_train.to_torch(trained("all_seats")), on_from_module),
    "grading": (lambda: golf_agents.grade(_BOTS, 8, worst=1), on_from_result),
    "groups": (groups, on_from_result),
    "sweep": (sweep, on_from_result),
    "search_exploitation": (search_exploitation, on_from_result),
    "dataset": (dataset, on_from_dataset),
    "spiel_state": (spiel_state, on_from_state),
    "endless_rules": (lambda: Rules(**ENDLESS), on_from_rules),
    "endless_aec": (endless_aec, on_from_aec),
    "endless_record": (lambda: endless_aec().record(), on_from_record),
    "glimpse_batch": (lambda: batch(observation="glimpse"), on_from_batch),
    "plain_opponent_seat": (lambda: seat(opponents=FirstLegal()), on_from_steps),
    "plain_opponent_vector": (lambda: vector(opponents=FirstLegal()), on_from_steps),
    "text_seat": (text_seat, on_from_text_seat),
    "text_agent": (lambda: golf_agents.from_text(last_listed), on_from_agent),
    "subclass_agent": (Lowest, on_from_agent),
    "remembering_agent": (lambda: load(Counter()), moves_of),
    "recurrent_function": (lambda: from_policy(counting, state=[0]), moves_of),
    "recurrent_network": (recurrent_network, moves_of),
    "optimal": (lambda: load("optimal", seed=15), lambda agent: moves_of(agent, **ENDLESS)),
    "estimate": (lambda: evaluate(_BOTS, 8, num_rounds=1).agents[0].margin, plain),
    "own_config": (own_config, on_from_config),
    "network_spec": (network_spec, on_from_spec),
    "built_in": (built_in, on_from_built_in),
    "parallel": (parallel, on_from_parallel),
    "mixed_pool": (mixed_pool, moves_of),
    "unannounced_agent": (lambda: load(Unannounced), moves_of),
    "unannounced_seat": (lambda: seat(opponents=Unannounced()), on_from_steps),
    "unannounced_vector": (lambda: vector(opponents=Unannounced()), on_from_steps),
    "stacked_sb3_agent": (stacked_sb3_agent, moves_of),
}
