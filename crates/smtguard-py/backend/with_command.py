"""A build backend that is maturin's, but puts the `guard` program in the wheel too.

It is the program itself and no Python entry point, since a hook starts it for each of an agent's actions.
"""

import json
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin
from maturin import build_editable, build_sdist, get_requires_for_build_wheel

__all__ = ["build_editable", "build_sdist", "build_wheel", "get_requires_for_build_wheel"]

# maturin packs a folder of this name, and an installer puts its `scripts` on the PATH.
_DATA = Path("smtguard._native.data")


def _build_command(profile: str) -> str:
    """Builds `guard`, and gives its path."""
    # With both packages named, the libraries get the features that the module's build needs, and are built once.
    packages = ["--package=smtguard", "--package=smtguard-py"]
    cargo = ["cargo", "build", *packages, "--bin=guard", f"--profile={profile}"]
    printed = subprocess.check_output([*cargo, "--message-format=json-render-diagnostics"], text=True)
    programs: list[str | None] = [json.loads(line).get("executable") for line in printed.splitlines()]
    return next(program for program in programs if program)


def build_wheel(
    wheel_directory: str, config_settings: Mapping[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    """The hook of PEP 517. The setting `profile` names a Cargo profile, which is `release` by default."""
    profile = (config_settings or {}).get("profile", "release")
    arguments = [*maturin.get_maturin_pep517_args(config_settings), f"--profile={profile}"]
    (_DATA / "scripts").mkdir(parents=True, exist_ok=True)
    try:
        shutil.copy(_build_command(profile), _DATA / "scripts")
        name: str = maturin.build_wheel(wheel_directory, {"build-args": arguments}, metadata_directory)
        return name
    finally:
        shutil.rmtree(_DATA)
