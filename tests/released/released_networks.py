"""A user's network, which the samples of 0.2.0 name. Its outputs must stay as they are."""

import torch


class Counting(torch.nn.Module):
    """Has a table of embeddings, a matrix for Muon, buffers that learn, and one that is a mask."""

    def __init__(self, spec, width):
        super().__init__()
        self.cards, self.gains = spec.layout["grids"], spec.layout["held_gain"]
        self.bag = torch.nn.EmbeddingBag(14, width)
        self.norm = torch.nn.BatchNorm1d(12)
        self.hidden = torch.nn.Linear(width + 12, width)
        self.heads = torch.nn.Linear(width, spec.num_actions + 1)
        self.register_buffer("ceiling", torch.tensor([9.0] + [torch.inf] * (width - 1)))

    def forward(self, observations):
        ranks = observations[:, self.cards].unflatten(1, (12, 14)).argmax(dim=2)
        inputs = torch.cat([self.bag(ranks), self.norm(observations[:, self.gains])], dim=1)
        out = self.heads(torch.minimum(self.hidden(inputs).tanh(), self.ceiling))
        return out[:, 1:], out[:, 0]
