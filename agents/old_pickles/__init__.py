"""Opens the pickles of 0.3.0 and 0.4.0, whose classes have since moved or changed.

A pickle names a class by its module. Each file here lists old names, with what stands for them
today. Importing `golf_agents`, which such a pickle does first, makes those names known.
"""

from golf_agents.old_pickles import built_in, objects, policies
from golf_agents.old_pickles.names import install

for _part in (built_in, objects, policies):
    install(_part.OLD_NAMES)
