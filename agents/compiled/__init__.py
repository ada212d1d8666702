"""The agents' Numba code. It imports only the kernel, and is given no hidden cards."""
