"""Turns `--reload PATH`, and the options that bear on it, into the settings of a restart."""

import os
from collections.abc import Sequence

from mcpprobe import files
from mcpprobe.cli.options import ServerOptions
from mcpprobe.connect.reload.env_files import EnvFiles
from mcpprobe.connect.reload.outputs import output_inodes
from mcpprobe.connect.reload.reloading import Reload
from mcpprobe.model.problem import UsageError
from mcpprobe.model.target import StdioTarget, Target


def reload_settings(paths: Sequence[str], target: Target, options: ServerOptions) -> Reload:
    if not isinstance(target, StdioTarget):
        message = "--reload restarts a server that mcpprobe starts, and this one has a URL."
        raise UsageError(message, "Give the server's command after --.")
    for path in paths:
        if not os.path.exists(path):
            raise UsageError(f"--reload takes a file or a folder, and there is no {path}.")
    env_files = env_files_of(target, options)
    ignored = (str(files.state_folder()),)
    return Reload(tuple(paths), env_files, ignored, tuple(output_inodes()), os.getpid())


def env_files_of(target: StdioTarget, options: ServerOptions) -> EnvFiles:
    explicit = {setting.partition("=")[0] for setting in options.env or ()}
    inherited = os.environ if options.inherit_env else dict[str, str]()
    return EnvFiles.of(options.env_file or (), target.env, explicit, inherited)
