"""Agents in processes of their own: any program, and Python files in a host."""
