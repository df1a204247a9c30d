"""Compiles the optional C module, where that can be done. Without it spk-snap is only slower.

A wheel that has the module is tagged for the one Python and platform that can load it.
"""

import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_MODULE = "spk_snap/core/worktree/_native"


class Native(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if sys.platform == "win32":
            return
        self._scratch = tempfile.TemporaryDirectory()
        source, name = os.path.join(self.root, "src"), _MODULE + sysconfig.get_config_var("EXT_SUFFIX")
        built = os.path.join(source if version == "editable" else self._scratch.name, name)
        os.makedirs(os.path.dirname(built), exist_ok=True)
        command = [*shlex.split(os.environ.get("CC", "cc")), "-O2", "-shared", "-fPIC", "-pthread"]
        command += ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
        command += ["-I", sysconfig.get_path("include"), os.path.join(source, _MODULE + ".c"), "-o", built]
        try:
            subprocess.run(command, check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError) as error:
            self.app.display_warning(f"the optional C module was not built: {error}")
            return
        if version != "editable":
            build_data["force_include"][built] = name
            build_data.update(pure_python=False, infer_tag=True)
