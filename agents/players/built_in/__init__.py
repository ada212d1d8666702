"""The agents that come with the project: scripted bots, trained ones, and optimal play."""
