"""The flat view of a run's parts: each setting under one name, and the ids that follow."""

from specsweep.settings.attaching import Files
from specsweep.settings.catalogue import READERS, SEEDS, SETTINGS, keys_of
from specsweep.settings.flat import Settings

__all__ = ["READERS", "SEEDS", "SETTINGS", "Files", "Settings", "keys_of"]
