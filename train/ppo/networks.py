"""Exported `.zip` files and stored pickles name the built-in networks by this module."""

from golf_train.networks import BuiltInNetwork, StockNetwork  # noqa: F401

_StockNetwork = StockNetwork
