"""Matches by duplicate deals, and what can be concluded from them."""
