"""What one run is. docs/jobs.md describes each setting."""

from specsweep.settings.fields import READERS, SEEDS, Settings
from specsweep.settings.files import Files
from specsweep.settings.readers import read_seed
from specsweep.settings.rules import DERIVED

__all__ = ["DERIVED", "READERS", "SEEDS", "Files", "Settings", "read_seed"]
