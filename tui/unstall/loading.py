"""Imports the large parts of a worker quickly."""

import gc
import importlib
import sys
from types import ModuleType


def load(name: str) -> ModuleType:
    """Imports a module with the garbage collector off, which would go through all that is loaded again and again."""
    if name in sys.modules or not gc.isenabled():
        return importlib.import_module(name)
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()  # What is loaded stays, so later collections can pass over it.
        gc.enable()
