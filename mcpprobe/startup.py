"""Start-up is nearly all the cost of a command. These measures cut it.

They change the whole process, so only the console entry point uses them. None changes what a
module offers: each only puts work off until something asks for its result.
"""

import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any, NoReturn

# The bodies of these packages would import the SDK's whole server side.
_LAZY_PACKAGES = ("mcp", "mcp.client")
_PYDANTIC_MODELS = "pydantic.main"


class _LazyPackageLoader(SourceFileLoader):
    """Unlike importlib's LazyLoader, this lets submodules be imported without running the body."""

    def exec_module(self, module: ModuleType) -> None:
        run_body = super().exec_module

        def first_use(name: str) -> Any:
            if name.startswith("__") and name != "__all__":
                raise AttributeError(name)
            if f"{self.name}.{name}" in _LAZY_PACKAGES:
                return import_module(f"{self.name}.{name}")
            del vars(module)["__getattr__"]
            run_body(module)
            return getattr(module, name)

        vars(module)["__getattr__"] = first_use


class _DeferredBuildLoader(SourceFileLoader):
    """Has pydantic build a model's validator when it is used, not when it is defined."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        module.BaseModel.model_config["defer_build"] = True


class _LoaderFinder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _LAZY_PACKAGES and name != _PYDANTIC_MODELS:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            loader = _LazyPackageLoader if name in _LAZY_PACKAGES else _DeferredBuildLoader
            spec.loader = loader(name, spec.loader.path)
        return spec


def prepare() -> None:
    # Imports make many objects and little garbage. Long-lived commands still collect.
    gc.set_threshold(200_000)
    # asyncio reads pipes into 256 KiB blocks. Until a larger one has been freed, glibc maps and
    # unmaps each of them, which takes longer than the rest of a small reply.
    bytes(2**20)
    sys.meta_path.insert(0, _LoaderFinder)


def leave(status: int) -> NoReturn:
    """Exit without tearing the interpreter down. Servers have ended, and writes are flushed."""
    os._exit(status)
