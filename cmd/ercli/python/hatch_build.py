"""Puts ercli in the wheel and tags the wheel for ercli's platform.

GOOS and GOARCH choose the platform. ERCLI_PATH names a binary for it that is
already built, and ERDB_VERSION is that of a release.
"""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The binary is static, so it runs with either C library. Go sets the minimum macOS version.
PLATFORM_TAGS = {
    ("linux", "amd64"): "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    ("linux", "arm64"): "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    ("darwin", "amd64"): "macosx_13_0_x86_64",
    ("darwin", "arm64"): "macosx_13_0_arm64",
    ("windows", "amd64"): "win_amd64",
    ("windows", "arm64"): "win_arm64",
}


def get_version() -> str:
    """Return ERDB_VERSION in PEP 440 form: 1.2.0-rc.1 is 1.2.0rc1, and any other suffix is a local version."""
    release, _, suffix = os.environ.get("ERDB_VERSION", "0.0.0-source").partition("-")
    if not suffix or re.fullmatch(r"(alpha|beta|rc)\.?\d+", suffix):
        return release + suffix.replace(".", "")
    return release + "+" + re.sub(r"\W+", ".", suffix).lower()


class BinaryHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not shutil.which("go"):
            raise RuntimeError("building erdb from source needs Go 1.27 on PATH; or install a release's wheel")
        goos, goarch = subprocess.check_output(["go", "env", "GOOS", "GOARCH"], cwd=self.root, text=True).split()
        if (goos, goarch) not in PLATFORM_TAGS:
            raise RuntimeError(f"there is no wheel platform tag for {goos}/{goarch}")
        name = "ercli.exe" if goos == "windows" else "ercli"
        self.build_directory = tempfile.TemporaryDirectory()
        binary = os.environ.get("ERCLI_PATH")
        if not binary:
            binary = str(Path(self.build_directory.name, name))
            subprocess.run(
                ["go", "build", "-trimpath", "-ldflags=-s -w", "-o", binary, "."],
                cwd=Path(self.root).parent,
                env=os.environ | {"CGO_ENABLED": "0"},
                check=True,
            )
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + PLATFORM_TAGS[goos, goarch]
        build_data["force_include"][binary] = "erdb/" + name

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.build_directory.cleanup()
