"""Loading the modules of a package whose files register themselves."""

import importlib
import pkgutil


def import_submodules(package: str) -> None:
    """Import every module of `package`, so that adding a file is all it takes to add a feature."""
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        importlib.import_module(f"{package}.{module.name}")
