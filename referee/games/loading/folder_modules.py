"""Imports a game folder's modules into a package of their own.

One process can hold several versions of a game, such as those of two seasons, and each has a `board.py` of its
own. So the folder is never put on `sys.path`: inside its modules, `import board` is redirected to the package.
"""

import builtins
import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any


def import_main(package: str, folder: Path) -> ModuleType:
    """The folder's game.py, as a module of `package`."""
    if package not in sys.modules:
        spec = ModuleSpec(package, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[package] = module_from_spec(spec)
        sys.meta_path.insert(0, _FolderFinder(package, folder))
    return importlib.import_module(f"{package}.game")


class _FolderFinder:
    def __init__(self, package: str, folder: Path) -> None:
        self._package = package
        tops = {path.relative_to(folder).parts[0] for path in folder.rglob("*.py")}
        # As on sys.path, a folder with no __init__.py gives way to the standard library.
        self._own = {
            top.removesuffix(".py")
            for top in tops
            if top not in sys.stdlib_module_names or (folder / top / "__init__.py").exists()
        } - {"referee"}
        self._builtins = vars(builtins) | {"__import__": self._import}

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(f"{self._package}."):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _FolderLoader(name, spec.loader.path, self._builtins)
        return spec

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or top not in self._own:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self._package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self._package}.{top}"]


class _FolderLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, own_builtins: dict[str, Any]) -> None:
        super().__init__(name, path)
        self._builtins = own_builtins

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        exec(self.source_to_code(self.get_data(self.path), self.path), vars(module))
