"""Picks the back end for this system."""

from unstall.errors import UnstallError
from unstall.sandbox.backend import Backend
from unstall.sandbox.landlock import Landlock
from unstall.sandbox.srt import SandboxRuntime
from unstall.settings import Settings

_BACKENDS: tuple[Backend, ...] = (Landlock(), SandboxRuntime())


def choose_backend(settings: Settings) -> Backend | None:
    """The first that works here, or None if the sandbox is off. Raises UnstallError if none does."""
    if settings.sandbox == "off":
        return None
    problems = []
    for backend in _BACKENDS:
        if settings.sandbox in ("on", backend.name):
            if not (problem := backend.problem(open_network=settings.network is True)):
                return backend
            problems.append(problem)
    raise UnstallError(
        f"There is no sandbox here. {' '.join(problems)} "
        "To run commands and checks with all your rights, use `--sandbox off`."
    )


def sandbox_problem(settings: Settings | None = None) -> str:
    """Why no sandbox can be had here, or "" if one can."""
    try:
        choose_backend(settings or Settings())
    except UnstallError as error:
        return str(error)
    return ""
