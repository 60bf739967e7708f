"""Time a cold `mcpprobe tools --json` against other clients. Exits 1 if a target is missed."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks import measure
from benchmarks.measure import ROOT, Command, Target
from tests.support.published import SERVERS, npm_install
from tests.support.serving import serving

FAULTY = ROOT / "tests" / "servers" / "faulty.py"

BARE = "Bare pipes"
PLAIN = "Plain SDK script"
INSPECTOR = "MCP Inspector 2.19.0 `--cli`"
MCPORTER = "mcporter 0.12.3"
MCPPROBE = "mcpprobe"
HELP = "`mcpprobe --help`"
VERSION = "`mcpprobe --version`"
TAB = "Tab on a command's name"


def inspector_client(script: str) -> list[str]:
    """Start the installed file, as for mcporter: `npx` would add its own start-up."""
    modules = npm_install("@modelcontextprotocol/inspector@2.19.0")
    return [measure.find_node(), str(modules / "@modelcontextprotocol/inspector/clients" / script)]


def inspector() -> list[str]:
    return [*inspector_client("launcher/build/index.js"), "--cli"]


def mcporter() -> list[str]:
    return [measure.find_node(), str(npm_install("mcporter@0.12.3") / "mcporter/dist/cli.js")]


def clients(server: list[str], tool: str) -> dict[str, Command]:
    """Return each client's command to list the server's tools, which must include `tool`."""
    stdio = ["--stdio", server[0], *(word for arg in server[1:] for word in ("--stdio-arg", arg))]
    commands = {
        BARE: [sys.executable, str(ROOT / "tests" / "support" / "bare_client.py"), *server],
        PLAIN: [sys.executable, str(ROOT / "benchmarks" / "plain_sdk.py"), *server],
        INSPECTOR: [*inspector(), *server, "--method", "tools/list"],
        # --no-oauth is mcporter's fastest form, by a few percent.
        MCPORTER: [*mcporter(), "list", *stdio, "--json", "--no-oauth"],
        MCPPROBE: [measure.find_mcpprobe(), "tools", "--json", "--", *server],
    }
    return {name: Command(argv, expect=f'"{tool}"') for name, argv in commands.items()}


def http_targets(rounds: int, home: Path) -> list[Target]:
    """Time the same listing over Streamable HTTP, from a server that is already running."""
    with serving("everything", "http", home) as url:
        commands = {
            INSPECTOR: [*inspector(), url, "--transport", "http", "--method", "tools/list"],
            MCPORTER: [
                *mcporter(),
                "list",
                "--http-url",
                url,
                "--allow-http",
                "--no-oauth",
                "--json",
            ],
            MCPPROBE: [measure.find_mcpprobe(), "tools", "--json", "-s", url],
        }
        ms = measure.medians(
            {c: Command(argv, '"echo"') for c, argv in commands.items()}, rounds, home
        )
    rows = [[client, f"{taken:.0f}"] for client, taken in ms.items()]
    measure.print_table(["Client", "server-everything over HTTP"], rows)
    ratio = ms[MCPPROBE] / min(ms[INSPECTOR], ms[MCPORTER])
    return [Target("Ratio to the faster peer over HTTP", ratio, 0.70)]


def compare(rounds: int, home: Path) -> int:
    small = clients([sys.executable, str(FAULTY), "none"], "echo")
    mcpprobe = measure.find_mcpprobe()
    serverless = {
        HELP: Command([mcpprobe, "--help"], "handshake"),
        VERSION: Command([mcpprobe, "--version"], "mcpprobe"),
        TAB: Command([mcpprobe, "__complete", "zsh", "mcpprobe ", ""], "handshake"),
    }
    cases = {
        "faulty.py": small | serverless,
        "SDK 1.30 server": clients(SERVERS["fastmcp-1"].command(home), "greet"),
        "server-everything": clients(SERVERS["everything"].command(home), "echo"),
        "server-filesystem": clients(SERVERS["filesystem"].command(home), "write_file"),
    }
    times = []
    for server, commands in cases.items():
        print(f"Timing {server}...", file=sys.stderr)
        times.append(measure.medians(commands, rounds, home))
    ratios = [ms[MCPPROBE] / min(ms[INSPECTOR], ms[MCPORTER]) for ms in times]
    mean = statistics.mean(ratios[1:])
    memory = measure.peak_memory(small[MCPPROBE], home)

    print(f"Listing tools from a cold start, medians of {rounds} in ms:\n")
    rows = [[client, *(f"{ms[client]:.0f}" for ms in times)] for client in small]
    rows.append(["mcpprobe / faster peer", *(f"{ratio:.2f}" for ratio in ratios)])
    measure.print_table(["Client", *cases], rows)
    print(f"{HELP} takes {times[0][HELP]:.0f} ms.\n")
    return measure.judge(
        [
            Target("Ratio to the faster peer, mean of the three real servers", mean, 0.65),
            Target("Ratio to the faster peer on faulty.py", ratios[0], 0.72),
            Target("Ratio to the faster peer, worst server", max(ratios), 0.8),
            Target(f"{TAB} / {VERSION}", times[0][TAB] / times[0][VERSION], 1.2),
            Target(f"{HELP} / plain script", times[0][HELP] / times[0][PLAIN], 1 / 3, strict=True),
            Target("Peak memory on faulty.py, MB", memory, 100, strict=True),
            *http_targets(rounds, home),
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.startup", description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, help="timed runs of each (default: 9)")
    rounds = parser.parse_args().rounds
    if rounds < 1:
        parser.error("--rounds must be at least 1")
    # Say what is missing before the slow installs, not after.
    measure.find_node()
    measure.find_mcpprobe()
    with tempfile.TemporaryDirectory() as home:
        return compare(rounds, Path(home))


if __name__ == "__main__":
    sys.exit(main())
