"""Run a user's file quietly, from its current source, among its siblings."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from specsweep.attachments import Attachment
from specsweep.errors import InputError, Problem, suggestion
from specsweep.own_code.places import is_users, problem_of

_MODULE = "_specsweep_own"


class _SourceLoader(SourceFileLoader):
    """Neither writes bytecode nor trusts it: its time stamp misses an edit within one second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)


class _Siblings:
    """Finds the modules in a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def holds(self, name: str, file: Any) -> bool:
        top = self.folder / name.partition(".")[0]
        if not isinstance(file, str) or not file.startswith(str(top)) or not is_users(file):
            return False
        return file == f"{top}.py" or (file.endswith(".py") and Path(file).is_relative_to(top))

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        if spec is None or not self.holds(name, spec.origin):
            return None
        spec.loader = _SourceLoader(name, str(spec.origin))
        return spec

    def take_modules(self) -> dict[str, ModuleType]:
        tops = {entry.stem for entry in self.folder.iterdir()} - {"__main__"}
        taken = {}
        for name in [name for name in sys.modules if name.partition(".")[0] in tops]:
            module = sys.modules[name]
            folders = getattr(module, "__path__", ())  # a package may have no file
            files = [getattr(module, "__file__", None), *(f"{f}/__init__.py" for f in folders)]
            if any(self.holds(name, file) for file in files):
                taken[name] = module
        for name in taken:
            del sys.modules[name]
        return taken


@contextmanager
def _importing_from(folder: Path, module: ModuleType) -> Iterator[None]:
    """The folder's modules last only as long as this, so that no other file or load meets them."""
    finder, path = _Siblings(folder), sys.path[:]
    outside = finder.take_modules()
    sys.modules[_MODULE] = module
    sys.path.insert(0, str(folder))
    sys.path_importer_cache.pop(str(folder), None)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        finder.take_modules()
        sys.modules.pop(_MODULE, None)
        sys.modules.update(outside)
        sys.meta_path.remove(finder)
        sys.path[:] = path


def names_function(value: Any) -> bool:
    """Whether a setting's value is a function, `file.py:name`, or what one of these became."""
    if isinstance(value, str):
        return ":" in value and value.rpartition(":")[2][:1].isidentifier()
    return callable(value) or isinstance(value, Attachment)


def label_of(function: Any) -> str:
    named = function.func if isinstance(function, partial) else function
    return str(getattr(named, "__name__", type(named).__name__))


@contextmanager
def function_and_label(source: Any) -> Iterator[tuple[Callable[..., Any], str]]:
    """A function, or the one that `file.py:name` names. What it prints meanwhile is dropped."""
    with redirect_stdout(io.StringIO()):
        if not isinstance(source, str):
            yield source, label_of(source)
            return
        file, _, name = source.rpartition(":")
        path, module = Path(file), ModuleType(_MODULE)
        if not path.is_file():
            nearby = sorted(other.name for other in path.parent.glob("*.py"))
            hint = f"; {suggestion(path.name, nearby)}" if nearby else ""
            raise InputError(Problem(f"there is no such file{hint}", place=file))
        module.__file__ = str(path.absolute())
        with _importing_from(path.resolve().parent, module):
            yield _function_in(module, file, name), f"{path.name}:{name}"


def _function_in(module: ModuleType, file: str, name: str) -> Callable[..., Any]:
    arguments, sys.argv = sys.argv, [file]  # or its own parse_args would read specsweep's
    try:
        exec(_SourceLoader(_MODULE, file).get_code(_MODULE), vars(module))
    except (Exception, SystemExit) as error:
        problem = problem_of(error)
        raise InputError(Problem(problem.message, place=problem.place or file)) from None
    finally:
        sys.argv = arguments
    function: Callable[..., Any] | None = vars(module).get(name)
    if not callable(function):
        names = [key for key, value in vars(module).items() if callable(value)]
        hint = suggestion(name, names) if names else "it defines no function at all"
        raise InputError(Problem(f"there is no function named {name}; {hint}", place=file))
    return function
