"""The `golf` command. Each command imports what it needs when it runs, so `--help` is quick."""


class BadOption(ValueError):
    """A mistake on the command line. Unlike a `UserError`, it needs no import of the game."""
