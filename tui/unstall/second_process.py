"""Puts a second core to work on many files. A thread would spend its time waiting for the interpreter's lock."""

import logging
import marshal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")

# Not `multiprocessing`, which would either fork our threads or load the whole program again.
_PROGRAM = """
import marshal, sys
packages, module, function, arguments = marshal.loads(sys.stdin.buffer.read())
sys.path.append(packages)
__import__(module)
sys.stdout.buffer.write(marshal.dumps(getattr(sys.modules[module], function)(*arguments)))
"""


class SecondProcess(Generic[T]):
    """One call, begun at once. The function's module may need no library, and all values must be built-in ones."""

    def __init__(self, function: Callable[..., T], *arguments: Any) -> None:
        self._function = function
        self._arguments = arguments
        self._process: subprocess.Popen[bytes] | None = None
        # Isolated, so that no variable or folder of the workspace's can put code into it.
        command = [sys.executable, "-I", "-S", "-B", "-X", f"utf8={sys.flags.utf8_mode}", "-c", _PROGRAM]
        packages = str(Path(__file__).parents[1])
        try:
            with tempfile.TemporaryFile() as call:  # Writing to a pipe would wait until the process has started.
                call.write(marshal.dumps((packages, function.__module__, function.__name__, arguments)))
                call.seek(0)
                self._process = subprocess.Popen(command, stdin=call, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        except OSError as error:
            log.info("No second process could start: %s", error)

    def result(self) -> T:
        """Waits for it. If the process failed, the call is made again here, where its error can be raised."""
        if self._process:
            output, errors = self._process.communicate()
            if self._process.returncode == 0:
                result: T = marshal.loads(output)
                return result
            log.info("A second process failed: %r", errors[-300:])
        return self._function(*self._arguments)
