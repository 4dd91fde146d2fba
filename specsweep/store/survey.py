"""Read every Parquet file of a folder, and tell the whole ones from the damaged."""

from collections.abc import Collection, Iterator, Sequence

from specsweep.errors import InputError
from specsweep.fixes import numerics_version
from specsweep.measurements.own_measurement import OWN_MARK
from specsweep.store import layout, parquet
from specsweep.store.folder import Folder
from specsweep.store.seals import BrokenSeal, Seal, read_seal
from specsweep.version import FORMAT_VERSION

_RUN_COLUMNS_ID = parquet.columns_id(layout.RUN_COLUMNS)


def has_current_layout(table: str, seal: Seal) -> bool:
    has_all_columns = table != "runs" or seal.columns == _RUN_COLUMNS_ID
    return seal.format_version == FORMAT_VERSION and has_all_columns


def newer_release(folder: Folder, what: str) -> InputError:
    return InputError(f"{folder.name} holds results {what}; upgrade specsweep")


class Survey:
    """`sizes` and the `seals` of whole files go by table, and then by the file name's stem.

    An `earlier` survey spares reading those of its files that nothing rewrites.
    """

    def __init__(
        self, folder: Folder, tables: Sequence[str], earlier: Survey | None = None
    ) -> None:
        self._folder = folder
        self.sizes = {table: self._sizes(table) for table in tables}
        self.seals = {table: dict(earlier._final(table)) if earlier else {} for table in tables}
        self.damaged: list[str] = []
        for table in tables:
            self._check(table)

    def _sizes(self, table: str) -> dict[str, int]:
        """Files that users left here under names of their own are not ours to judge."""
        sizes = self._folder.sizes(table, ".parquet")
        return {stem: size for stem, size in sizes.items() if layout.STEM.fullmatch(stem)}

    def _final(self, table: str) -> Iterator[tuple[str, Seal]]:
        current = numerics_version()
        for stem, seal in self.seals.get(table, {}).items():
            is_current = has_current_layout(table, seal) and seal.numerics_version >= current
            if is_current and not seal.about.startswith(OWN_MARK):  # an edit redoes those
                yield stem, seal

    def _check(self, table: str) -> None:
        known = self.seals[table]
        self.seals[table] = {stem: known[stem] for stem in self.sizes[table] if stem in known}
        stems = [stem for stem in self.sizes[table] if stem not in known]
        try:
            seals = self._folder.map(self._seal, [layout.table_file(table, s) for s in stems])
        except OSError as error:
            raise self._folder.unreadable(error) from None
        self.seals[table] |= {stem: seal for stem, seal in zip(stems, seals, strict=True) if seal}

    def _seal(self, path: str) -> Seal | None:
        try:
            seal = parquet.checked(path, self._folder.read(path))
        except FileNotFoundError:  # it went after it was listed
            return None
        except BrokenSeal:
            self.damaged.append(path)
            return None
        if seal.format_version > FORMAT_VERSION:
            formats = f"in format {seal.format_version}, and this one reads up to {FORMAT_VERSION}"
            raise newer_release(self._folder, f"that a later specsweep wrote {formats}")
        return seal

    @property
    def in_older_layout(self) -> list[str]:
        return [
            layout.table_file(table, stem)
            for table, seals in self.seals.items()
            for stem, seal in seals.items()
            if not has_current_layout(table, seal)
        ]

    @property
    def is_mixed(self) -> bool:
        """Whether the files of `runs` differ in their columns, which other programs trip over."""
        return len({seal.columns for seal in self.seals["runs"].values()}) > 1


def other_tables(folder: Folder, known: Collection[str]) -> Iterator[tuple[str, bool]]:
    """The folder's other tables, each with whether a user's own measurement wrote it."""
    for name in (name for name in folder.directories() if name not in known):
        if stems := sorted(filter(layout.STEM.fullmatch, folder.sizes(name, ".parquet"))):
            paths = (layout.table_file(name, stem) for stem in stems[:3])  # one may be damaged
            yield name, any(_is_own(folder, path) for path in paths)


def _is_own(folder: Folder, path: str) -> bool:
    try:
        seal = read_seal(path, folder.read(path))
    except BrokenSeal, FileNotFoundError:
        return False
    return seal is not None and seal.about.startswith(OWN_MARK)
