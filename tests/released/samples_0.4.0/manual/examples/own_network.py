"""Trains a network of your own with `golf_train`: attention over the cards on the table."""

import argparse

import torch
from torch import nn

import golf_agents
import golf_train

BY_SLOT = ("grids", "slot_value", "slot_paired", "held_gain", "top_gain")


class Attention(nn.Module):
    """Each slot is a token. The mover's own slots attend to all of them, and are rated in turn."""

    def __init__(self, spec: golf_train.NetworkSpec, width: int = 32, heads: int = 2) -> None:
        super().__init__()
        self.blocks = [spec.layout[name] for name in BY_SLOT]
        self.own, self.tokens = spec.rules.cards, spec.rules.num_players * spec.rules.cards
        self.card = nn.Linear(sum(b.stop - b.start for b in self.blocks) // self.tokens, width)
        self.place = nn.Embedding(self.tokens, width)
        self.table = nn.Linear(spec.observation_size, width)
        self.attention = nn.MultiheadAttention(width, heads, batch_first=True)
        self.mix = nn.Sequential(nn.Linear(width, 2 * width), nn.ReLU())
        self.slot_logit = nn.Linear(2 * width, 1)
        self.rest = nn.Linear(2 * width, 4)  # draw, take the discard, throw away; and the value
        nn.init.normal_(self.place.weight, std=0.1)

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        cards = [observations[:, block].unflatten(1, (self.tokens, -1)) for block in self.blocks]
        tokens = self.card(torch.cat(cards, dim=2)) + self.place.weight
        own = tokens[:, : self.own] + self.table(observations)[:, None]
        own = self.mix(own + self.attention(own, tokens, tokens)[0])
        rest = self.rest(own.mean(dim=1))
        return torch.cat([rest[:, :3], self.slot_logit(own)[:, :, 0]], dim=1), rest[:, 3]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--games", type=int, default=2000, help="in each match")
    parser.add_argument("--out", default="runs/attention", help="the run's folder")
    args = parser.parse_args()

    changes = {"steps": args.steps, "eval.games": min(args.games, 400)}
    golf_train.train("demo", args.out, changes, network=Attention)
    agent = golf_agents.load(args.out, network=Attention)
    print(golf_agents.evaluate([agent, "greedy"], games=args.games, luck=False))


if __name__ == "__main__":
    main()
