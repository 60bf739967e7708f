"""Start-up is nearly all the cost of a command. These tricks cut it.

They change the whole process, so only the entry points use them. None changes any output: each
only puts work off until something asks for its result. tests/test_startup.py holds them to that.

A gain is the share of time that a trick saves `tools --json`, on a server that answers at once.
"""

import gc
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import NoReturn

_TESTED_PYDANTIC = ("2.12.", "2.14.")
"""The oldest and the newest that CI runs. On any other, the tricks that need it are left out."""
_SDK_TYPES = ("mcp_types.", "mcp.client.session")
_SET_WITH_THE_FIELDS = ("__pydantic_fields__", "__pydantic_extra_info__")

_RunBody = Callable[[ModuleType], None]
_import_hooks: dict[str, Callable[[ModuleType, _RunBody], None]] = {}
"""What runs in the place of a module's body. It gets the module, and a way to run that body."""


def collect_garbage_rarely() -> None:
    """Imports make many objects and little garbage. Long runs still collect. Gain: 15%."""
    gc.set_threshold(200_000)


def reuse_read_buffers() -> None:
    """Stop glibc from mapping and unmapping each 256 KiB block that asyncio reads a pipe into.

    glibc stops once a larger block has been freed. That saves time on each reply, not at the start.
    """
    bytes(2**20)


def skip_the_sdks_server_side() -> None:
    """The bodies of two packages import all of the SDK. Run them on first use. Gain: 35%."""

    def run_on_first_use(package: ModuleType, run_body: _RunBody) -> None:
        def first_use(name: str) -> object:
            if name.startswith("__") and name != "__all__":
                raise AttributeError(name)
            if (submodule := f"{package.__name__}.{name}") in _import_hooks:
                return import_module(submodule)
            del vars(package)["__getattr__"]
            run_body(package)
            return getattr(package, name)

        # importlib's LazyLoader would run the body as soon as a submodule is imported.
        vars(package)["__getattr__"] = first_use

    _import_hooks["mcp"] = _import_hooks["mcp.client"] = run_on_first_use


def build_validators_on_first_use() -> None:
    """The SDK defines about 500 models, and a command uses a dozen. Gain: 40%."""

    def defer_builds(main: ModuleType, run_body: _RunBody) -> None:
        run_body(main)
        main.BaseModel.model_config["defer_build"] = True

    def skip_rebuilds(types: ModuleType, run_body: _RunBody) -> None:
        base = import_module("pydantic").BaseModel
        rebuild = vars(base)["model_rebuild"]
        if _is_pydantic_tested():
            base.model_rebuild = lambda **_: None
        run_body(types)  # It ends by building four models, and all that they hold.
        base.model_rebuild = rebuild

    _import_hooks["pydantic.main"] = defer_builds
    _import_hooks["mcp_types._types"] = skip_rebuilds


def build_adapters_on_first_use() -> None:
    """Build the SDK's `TypeAdapter`s on first use, through pydantic's private names. Gain: 20%."""

    def defer_builds(module: ModuleType, run_body: _RunBody) -> None:
        run_body(module)
        if _is_pydantic_tested():
            usual = module.TypeAdapter._defer_build.fget
            module.TypeAdapter._defer_build = property(
                lambda self: self._module_name.startswith(_SDK_TYPES) or usual(self)
            )

    _import_hooks["pydantic.type_adapter"] = defer_builds


def collect_fields_on_first_use() -> None:
    """Collect the fields of the SDK's models on first use, by private names too. Gain: 20%."""

    def defer_fields(module: ModuleType, run_body: _RunBody) -> None:
        run_body(module)
        if _is_pydantic_tested():
            vars(module)["set_model_fields"] = partial(collect_later, module.set_model_fields)

    def collect_later(collect: Callable[..., None], model: type, **options: object) -> None:
        if model.__module__.startswith(_SDK_TYPES):
            for name in _SET_WITH_THE_FIELDS:
                setattr(model, name, _OnFirstUse(model, name, partial(collect, model, **options)))
        else:
            collect(model, **options)

    _import_hooks["pydantic._internal._model_construction"] = defer_fields


class _OnFirstUse:
    """Stands in for a model's attribute. Reading it has `set_it` put the real one there."""

    def __init__(self, model: type, name: str, set_it: Callable[[], None]) -> None:
        self._model, self._name, self._set_it = model, name, set_it

    def __get__(self, instance: object, owner: type) -> object:
        for name in _SET_WITH_THE_FIELDS:
            delattr(self._model, name)
        self._set_it()
        return getattr(self._model, self._name)


def _is_pydantic_tested() -> bool:
    return bool(import_module("pydantic.version").VERSION.startswith(_TESTED_PYDANTIC))


class _HookedLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        _import_hooks[self.name](module, super().exec_module)


class _HookFinder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _import_hooks else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _HookedLoader(name, spec.loader.path)
        return spec


TRICKS = [
    collect_garbage_rarely,
    reuse_read_buffers,
    skip_the_sdks_server_side,
    build_validators_on_first_use,
    build_adapters_on_first_use,
    collect_fields_on_first_use,
]


def prepare() -> None:
    for trick in TRICKS:
        trick()
    sys.meta_path.insert(0, _HookFinder)


def usual_record_line(arguments: list[str]) -> tuple[list[str], str | None] | None:
    """Return the server's command and the output file, if this is a usual form of `record`.

    A host waits for `record` whenever it starts the server, so these do not wait for Typer.
    That saves a third of the time that `record` takes to start.
    """
    match arguments:
        case ["record", "--", *command]:
            output = None
        case ["record", "-o" | "--output", output, "--", *command] if output[:1] not in ("", "-"):
            pass
        case _:
            return None
    return (command, output) if command and command[0] and "://" not in command[0] else None


def leave(status: int) -> NoReturn:
    """Exit with no tear-down, since servers have ended and writes are flushed. Gain: 25%.

    A profiler or a coverage tool saves its data on the way out, so under one it exits as usual.
    """
    monitoring = getattr(sys, "monitoring", None)  # Since 3.12 they may use this instead.
    # Tools have the ids 0 to 5.
    is_monitored = monitoring and any(map(monitoring.get_tool, range(6)))
    if is_monitored or sys.gettrace() or sys.getprofile():
        sys.exit(status)
    os._exit(status)
