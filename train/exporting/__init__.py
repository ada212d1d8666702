"""Trained policies in other libraries' forms: a torch module, an SB3 model, and their files."""
