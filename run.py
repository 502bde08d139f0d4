"""Run esplan from a clone, with nothing installed but Python 3.11+.

    python3 run.py ARGUMENTS...   the `esplan` command
    python3 run.py test [...]     the tests, uncompiled and then compiled; further arguments go to pytest
    python3 run.py lint           ruff, mypy and import-linter

The first use installs what is needed into `.venv`.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")


def run(program: str, *arguments: str, cwd: Path | None = ROOT, **variables: str) -> None:
    status = subprocess.run([BIN / program, *arguments], cwd=cwd, env=os.environ | variables).returncode
    if status:
        sys.exit(status)


def install(requirement: str) -> None:
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + requirement.encode()).hexdigest()
    done = VENV / f"installed-{digest[:16]}"
    if not done.exists():
        print(f"Installing into {VENV} ...", file=sys.stderr)
        if not BIN.exists():
            venv.create(VENV, with_pip=True)
        run("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-e", requirement)
        done.touch()


def main(arguments: list[str]) -> None:
    command = arguments[0] if arguments else None
    install(".[dev]" if command in ("test", "lint") else ".")
    if command == "test":
        options = ["--quiet", "--numprocesses=auto", "--dist=loadgroup", *arguments[1:]]
        for speed in ("never", "always"):
            run("pytest", *options, ESPLAN_JIT=speed)
    elif command == "lint":
        run("ruff", "check", ".")
        run("ruff", "format", "--check", ".")
        run("mypy")
        run("lint-imports")
    else:
        run("esplan", *arguments, cwd=None)


if __name__ == "__main__":
    main(sys.argv[1:])
