"""Rewrites the completion scripts in this folder: `python completions/generate.py`."""

from pathlib import Path

from typer.completion import get_completion_script

FILES = {
    "bash": "mcpprobe.bash",
    "zsh": "_mcpprobe",
    "fish": "mcpprobe.fish",
    "powershell": "mcpprobe.ps1",
}


def script(shell: str) -> str:
    text = get_completion_script(
        prog_name="mcpprobe", complete_var="_MCPPROBE_COMPLETE", shell=shell
    )
    # zsh reads #compdef only on the very first line.
    text = text.strip() + "\n"
    if shell == "zsh":
        # Loaded from $fpath, the file is itself the function that the first Tab runs.
        text += '\nif [[ $funcstack[1] == _mcpprobe ]]; then _mcpprobe_completion "$@"; fi\n'
    return text


if __name__ == "__main__":
    for shell, name in FILES.items():
        Path(__file__).with_name(name).write_text(script(shell))
