"""Trains a champion's value network: by self-play, or as a best response to frozen agents.

Each position's target is the result of one turn of search from it. That is an exact expectation
over the next card, so the targets hold no luck.
"""
