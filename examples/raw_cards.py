"""A network that learns Golf from raw cards, by sharing its weights over the ranks.

It is told nothing of points or pairs. To make its row of the benchmark:

    golf sweep task_raw --out by_rank --seeds 3 --set network.kind=examples.raw_cards:ByRank
"""

import argparse

import torch
from torch import nn

import golf_agents
import golf_train

COLUMNS = 3


class ByRank(nn.Module):
    """Describes each rank by where its cards are, and each card by its rank.

    So a card can tell that it matches the one in hand, and what is learned of one rank holds for
    all. Only a small embedding tells the ranks apart, in which the network can learn their points.
    """

    def __init__(
        self, spec: golf_train.NetworkSpec, rank: int = 16, slot: int = 48, trunk: int = 96
    ) -> None:
        super().__init__()
        self.layout, self.players, ranks = spec.layout, spec.rules.num_players, spec.rules.num_ranks
        self.grids = self.players, spec.rules.cards, ranks + 1
        phases = self.layout["phase"].stop - self.layout["phase"].start

        self.embedding = nn.Parameter(torch.randn(ranks, 4) / 10)
        self.rank = nn.Linear(4 + self.players + 4, rank)
        self.face_down = nn.Parameter(torch.zeros(rank))
        self.slot = nn.Linear(2 * rank, slot)
        self.context = nn.Linear(rank + self.players, self.players * slot)
        self.trunk = nn.Sequential(
            nn.Linear((self.players + 1) * slot + 2 * rank + phases + self.players, trunk),
            nn.ReLU(),
            nn.Linear(trunk, trunk),
            nn.ReLU(),
        )
        self.wanted = nn.Linear(trunk, slot)  # what to look for in an own slot
        self.logits = nn.Linear(trunk, 3)  # draw, take the discard, throw away
        self.value = nn.Linear(trunk, 1)

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        seen = {name: observations[:, block] for name, block in self.layout.items()}
        grids, batch = seen["grids"].unflatten(1, self.grids), len(observations)
        held, top, odds = seen["held"][:, :-1], seen["top_discard"], seen["stock_odds"]
        counts = grids.sum(dim=2)  # by player: of each rank, and then of face-down cards
        in_play = held + top * (1 - held.sum(dim=1, keepdim=True))  # or else the top discard

        # Each rank, as (batch, ranks, width).
        facts = [in_play, top, seen["unseen"], odds * 10, *counts[:, :, :-1].unbind(dim=1)]
        embeddings = self.embedding.expand(batch, -1, -1)
        ranks = self.rank(torch.cat([torch.stack(facts, dim=2), embeddings], dim=2)).relu()

        # A one-hot looks a card up among those.
        symbols = torch.cat([ranks, self.face_down.expand(batch, 1, -1)], dim=1)
        cards = (grids.flatten(1, 2) @ symbols).unflatten(1, (self.players, -1, COLUMNS))
        in_play, stock = (torch.stack([in_play, odds], dim=1) @ ranks).unbind(dim=1)

        # Each slot, as (batch, players, slots, width). Its context differs from player to player.
        rest_of_column = cards.sum(dim=2, keepdim=True) - cards
        slots = self.slot(torch.cat([cards, rest_of_column], dim=4)).flatten(2, 3)
        downs = counts[:, :, -1] / 3
        context = self.context(torch.cat([in_play, downs], dim=1))
        slots = (slots + context.view(batch, self.players, 1, -1)).relu()

        own = slots[:, 0]
        table = [
            slots.mean(dim=2).flatten(1),
            own.amax(dim=1),
            in_play,
            stock,
            seen["phase"],
            downs,
        ]
        features = self.trunk(torch.cat(table, dim=1))
        slot_logits = (own * self.wanted(features)[:, None]).sum(dim=2) / 4
        return torch.cat([self.logits(features), slot_logits], dim=1), self.value(features)[:, 0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=2_000_000)
    parser.add_argument("--games", type=int, default=2000, help="in the final match")
    parser.add_argument("--out", default="runs/by_rank", help="the run's folder")
    args = parser.parse_args()

    changes = {"steps": args.steps, "eval.games": min(args.games, 200)}
    golf_train.train("task_raw", args.out, changes, network=ByRank)
    agent = golf_agents.load(args.out, network=ByRank)
    print(golf_agents.evaluate([agent, "greedy"], games=args.games))


if __name__ == "__main__":
    main()
