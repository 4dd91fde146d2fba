"""specsweep upgrade"""

from specsweep.cli.options import Directory
from specsweep.cli.printing import say


def upgrade(directory: Directory) -> None:
    """Give the files of earlier releases a checksum and the newer columns. No number changes.

    `run` does this by itself before it adds runs to a folder.
    """
    from specsweep.store.results import load
    from specsweep.store.upgrading import upgrade_files

    inventory = load(directory).inventory
    try:
        say(f"Upgraded {upgrade_files(inventory):,} files in {directory}.")
    except OSError as error:
        raise inventory.folder.unwritable(error) from None
    for path in inventory.damaged:
        say(f"damaged: {path}; running its job again mends it")
