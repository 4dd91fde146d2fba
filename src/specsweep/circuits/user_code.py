"""Running a user's Python: quietly, from its current source, and with errors that point into it."""

import functools
import io
import site
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

import jax
from jax._src.xla_bridge import backends_are_initialized
from jax.extend.backend import clear_backends

from specsweep.errors import InputError, Problem, suggestion

_MODULE = "_specsweep_circuit"
_LIBRARIES = (
    *(sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()),
    str(Path(__file__).parents[1]),
)


@functools.cache
def _is_users(file: str) -> bool:
    return not file.startswith("<frozen") and not any(map(Path(file).is_relative_to, _LIBRARIES))


def users_place(frames: Iterable[tuple[FrameType, int]]) -> str | None:
    """File and line of the first frame that is no library's."""
    places = ((frame.f_code.co_filename, line) for frame, line in frames)
    return next((f"{file}:{line}" for file, line in places if _is_users(file)), None)


def place_of(error: BaseException) -> str | None:
    return users_place(reversed(list(traceback.walk_tb(error.__traceback__))))


def problem_of(error: BaseException) -> Problem:
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return Problem(f"SyntaxError: {error.msg}", place=f"{error.filename}:{error.lineno}")
    first_line = str(error).strip().partition("\n")[0]
    return Problem(f"{type(error).__name__}: {first_line}".strip(": "), place=place_of(error))


@contextmanager
def _off_the_gpu() -> Iterator[None]:
    """One jax.numpy call would start JAX on the GPU, where it takes 75% of the memory."""
    if backends_are_initialized():  # the caller's own choice
        yield
        return
    platforms = jax.config.values["jax_platforms"]
    jax.config.update("jax_platforms", "cpu")  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        jax.config.update("jax_platforms", platforms)  # type: ignore[no-untyped-call]
        if backends_are_initialized():  # undone, so that this process can still train on a GPU
            clear_backends()  # type: ignore[no-untyped-call]


@contextmanager
def quiet_and_precise() -> Iterator[None]:
    """Drop what is printed, and keep JAX on the CPU and from rounding constants to float32."""
    with redirect_stdout(io.StringIO()), jax.enable_x64(True), _off_the_gpu():
        yield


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
        if not isinstance(file, str) or not file.startswith(str(top)) or not _is_users(file):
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
def _importing_from(folder: Path, modules: dict[str, ModuleType]) -> Iterator[None]:
    """The folder's modules live in `modules`, so that no other file or later load meets them."""
    finder, path = _Siblings(folder), sys.path[:]
    outside = finder.take_modules()
    sys.modules.update(modules)
    sys.path.insert(0, str(folder))
    sys.path_importer_cache.pop(str(folder), None)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        modules.update(finder.take_modules())
        sys.modules.pop(_MODULE, None)
        sys.modules.update(outside)
        sys.meta_path.remove(finder)
        sys.path[:] = path


def load_function(path: Path, name: str) -> Callable[..., Any]:
    """Run the file, which may import its siblings, and return its function or QNode `name`."""
    if not path.is_file():
        nearby = sorted(file.name for file in path.parent.glob("*.py"))
        hint = f"; {suggestion(path.name, nearby)}" if nearby else ""
        raise InputError(Problem(f"there is no such file{hint}", place=str(path)))
    module = ModuleType(_MODULE)
    module.__file__ = str(path.absolute())
    surroundings = functools.partial(_importing_from, path.resolve().parent, {_MODULE: module})
    try:
        with quiet_and_precise(), surroundings():
            exec(_SourceLoader(_MODULE, str(path)).get_code(_MODULE), vars(module))
    except (Exception, SystemExit) as error:
        problem = problem_of(error)
        raise InputError(Problem(problem.message, place=problem.place or str(path))) from None
    function = vars(module).get(name)
    if not callable(function):
        names = [key for key, value in vars(module).items() if callable(value)]
        hint = suggestion(name, names) if names else "it defines no function at all"
        raise InputError(Problem(f"there is no function named {name}; {hint}", place=str(path)))

    @functools.wraps(function, updated=())
    def among_siblings(*arguments: Any, **options: Any) -> Any:
        with surroundings():  # the function's body may import them too
            return function(*arguments, **options)

    return among_siblings
