"""Runs the command line as a user other than root.

The interpreter may live where that user cannot read, so everything is loaded before the switch.
"""

import contextlib
import importlib
import os
import pkgutil

NOBODY = 65534

if __name__ == "__main__":
    import spk_snap
    from spk_snap.__main__ import main
    from spk_snap.cli.app import run
    from spk_snap.kits.kit import all_kits
    from spk_snap.kits.speckit.layouts import agents

    for module in pkgutil.walk_packages(spk_snap.__path__, "spk_snap."):
        if ".windows" not in module.name:
            importlib.import_module(module.name)
    for name in ("ctypes", "difflib", "fcntl", "fnmatch", "pathspec", "resource", "tomllib"):
        importlib.import_module(name)
    all_kits(), agents()
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        run(["--version"])
    if os.geteuid() == 0:
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(int(os.environ.get("TEST_UID", NOBODY)))
    main()
