"""From what a user writes for an agent, such as a name or a path, to the agent."""
