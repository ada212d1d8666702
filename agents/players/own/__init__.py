"""Adapters that make an agent of what a user has: an object, a function or a model."""
