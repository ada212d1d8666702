"""The rules of Golf as Numba functions over plain arrays. Internal: nothing here checks bounds.

This package imports nothing from the rest of the project, so that a hash of this folder covers
all that its cached machine code was built from.
"""
