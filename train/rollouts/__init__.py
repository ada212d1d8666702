"""Collecting experience by self-play: the tables, the acting network, the buffer and advantages."""
