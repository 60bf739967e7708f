"""The scripts that make a shell ask mcpprobe at each Tab. They never evaluate its answer."""

from mcpprobe.model.problem import ExitStatus

_BASH = r"""
_mcpprobe_completion() {
    local ending text
    COMPREPLY=()
    while IFS=$'\t' read -r ending text; do
        COMPREPLY+=("$text")
        if [[ $ending == nospace ]]; then compopt -o nospace 2>/dev/null; fi
    done < <("${1/#\~/$HOME}" __complete bash \
        "${COMP_LINE:0:COMP_POINT}" "${COMP_LINE:COMP_POINT}" "$2" 2>/dev/null)
    return 0
}

complete -o default -F _mcpprobe_completion mcpprobe
"""

_ZSH = r"""
#compdef mcpprobe

_mcpprobe_completion() {
  local ending text shown
  local -a finished finished_shown unfinished unfinished_shown
  mcpprobe __complete zsh "${words[1,CURRENT-1]} $QIPREFIX$PREFIX" " ${words[CURRENT+1,-1]}" \
    2>/dev/null | while IFS=$'\t' read -r ending text shown; do
    if [[ $ending == space ]]; then
      finished+=("$text") finished_shown+=("$shown")
    else
      unfinished+=("$text") unfinished_shown+=("$shown")
    fi
  done
  if (( $#finished + $#unfinished )); then
    compadd -l -d finished_shown -a finished
    compadd -l -d unfinished_shown -S '' -a unfinished
    (( compstate[nmatches] ))
  else
    compset -P 1 '*='
    _files
  fi
}

compdef _mcpprobe_completion mcpprobe

# Loaded from $fpath, this file is itself the function that the first Tab runs.
if [[ $funcstack[1] == _mcpprobe ]]; then _mcpprobe_completion "$@"; fi
"""

_FISH = r"""
function __mcpprobe_has_offers
    set -l before (commandline --current-process --cut-at-cursor | string collect)
    set -l whole (commandline --current-process | string collect)
    set -l after (string sub --start (math (string length -- "$before") + 1) -- "$whole")
    set -g __mcpprobe_offers (mcpprobe __complete fish "$before" "$after" 2>/dev/null)
    set -q __mcpprobe_offers[1]
end

complete --command mcpprobe --condition __mcpprobe_has_offers \
    --no-files --keep-order --arguments '$__mcpprobe_offers'
"""

SCRIPTS = {"bash": _BASH.lstrip(), "zsh": _ZSH.lstrip(), "fish": _FISH.lstrip()}


def set_up(*, install: bool) -> bool:
    """Install or show the script for the user's shell. Return False if we have none for it."""
    import shellingham  # type: ignore[import-untyped]
    import typer.completion

    try:
        shell, _ = shellingham.detect_shell()
    except shellingham.ShellDetectionFailure:
        return False
    if shell not in SCRIPTS:
        return False
    if not install:
        typer.echo(SCRIPTS[shell], nl=False)
        return True
    # Typer knows where each shell looks, but its scripts pass on too little of the line.
    try:
        _, file = typer.completion.install(shell, "mcpprobe")  # type: ignore[attr-defined]
        file.write_text(SCRIPTS[shell])
    except (OSError, UnicodeError) as error:
        typer.echo(f"Completion was not installed: {error}", err=True)
        typer.echo("mcpprobe --show-completion prints the script.", err=True)
        raise SystemExit(ExitStatus.USAGE) from None
    typer.echo(f"{shell} completion is installed in {file}. It works in each new terminal.")
    return True
