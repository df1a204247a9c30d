"""The environment of the programs that we start ourselves. A user's command gets the user's, untouched."""

import os
import re

#: By program: the variables that would have it work on another project, or do something else than we ask.
_MISLEADING = {
    # `git rev-parse --local-env-vars`, which git sets for its hooks, but for the GIT_CONFIG_* that carry
    # settings such as safe.directory. Then those that change how paths are read, or where output goes.
    "git": (
        "GIT_(DIR|WORK_TREE|IMPLICIT_WORK_TREE|COMMON_DIR|INDEX_FILE|(INTERNAL_SUPER_)?PREFIX|NAMESPACE|CONFIG"
        "|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|(GRAFT|SHALLOW)_FILE|REPLACE_REF_BASE"
        r"|NO_REPLACE_OBJECTS|\w+_PATHSPECS|REDIRECT_\w+)"
    ),
    "specify": r"SPECIFY_(INIT_DIR|FEATURE\w*|REPO_ROOT)|SPECKIT_INTEGRATION_DEFAULT",
    # An env file could bring any of the others back, and an override another release.
    "uv": "UV_(WORKING_DIR(ECTORY)?|PROJECT|ENV_FILE|OVERRIDE)",
    # npm leaves these for the scripts that it runs, and we may be one.
    "npm": (
        r"INIT_CWD|npm_(package|lifecycle)_\w+"
        "|npm_config_(call|package|global|location|(local_)?prefix|workspaces?|include_workspace_root)"
    ),
    "bash": "BASH_ENV|BASHOPTS|SHELLOPTS|BASH_COMPAT|POSIXLY_CORRECT|CDPATH|PWD",
}

#: cmd.exe would look for a program in the current folder first, which may be a stranger's project.
FROM_PATH_ALONE = {"NoDefaultCurrentDirectoryInExePath".upper(): "1"} if os.name == "nt" else {}


def own_environment() -> dict[str, str]:
    """One for all programs, since each may start the others."""
    misleading = re.compile("|".join(_MISLEADING.values()), re.IGNORECASE)
    kept = {name: value for name, value in os.environ.items() if not misleading.fullmatch(name)}
    return kept | FROM_PATH_ALONE
