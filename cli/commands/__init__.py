"""A module for each command of `golf`."""
