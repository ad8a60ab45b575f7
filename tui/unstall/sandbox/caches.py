"""Gives a workspace's commands caches of their own. The person's tools run what is in the person's caches."""

import logging
import os
import shutil
import time
from pathlib import Path

import platformdirs

from unstall.journal.folder import StateFolder
from unstall.workspace.layout import Layout

log = logging.getLogger(__name__)

_UNUSED_DAYS = 30
# The variable that moves each cache, and its folder. Other tools follow XDG_CACHE_HOME.
_VARIABLES = {
    "XDG_CACHE_HOME": ".",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "POETRY_CACHE_DIR": "pypoetry",
    "PRE_COMMIT_HOME": "pre-commit",
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-global",
    "PNPM_HOME": "pnpm",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "DENO_DIR": "deno",
    "CARGO_HOME": "cargo",
    "GOCACHE": "go-build",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "GRADLE_USER_HOME": "gradle",
    "NUGET_PACKAGES": "nuget",
    "CCACHE_DIR": "ccache",
    "PLAYWRIGHT_BROWSERS_PATH": "ms-playwright",
}


def make_cache(layout: Layout) -> Path:
    """The workspace's cache folder. Those of workspaces that have long been idle are removed."""
    folder = platformdirs.user_cache_path("unstall") / StateFolder.of(layout.root).path.name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.touch()
    for other in folder.parent.iterdir():
        state = StateFolder(StateFolder.of(layout.root).path.with_name(other.name))
        if time.time() - other.lstat().st_mtime > _UNUSED_DAYS * 86400 and not state.has_worker():
            shutil.rmtree(other, ignore_errors=True)
    folder = folder.resolve()
    _lend_downloads(layout, folder)
    return folder


def cache_variables(cache: Path) -> dict[str, str]:
    variables = {name: str(cache / folder) for name, folder in _VARIABLES.items()}
    # Maven and Gradle can fall back on a cache that they only read.
    maven = f"-Dmaven.repo.local={cache / 'maven'} -Dmaven.repo.local.tail={Path.home() / '.m2/repository'}"
    variables["MAVEN_OPTS"] = f"{os.environ.get('MAVEN_OPTS', '')} {maven}".strip()
    if os.path.isdir(gradle := Path.home() / ".gradle/caches"):
        variables["GRADLE_RO_DEP_CACHE"] = str(gradle)
    return variables


def _lend_downloads(layout: Layout, cache: Path) -> None:
    """Links to what the person has downloaded, so that a project that builds offline still does."""
    usual = platformdirs.user_cache_path()
    _link(usual / "ms-playwright", cache / "ms-playwright", "*-*")
    _link(usual / "huggingface/hub", cache / "huggingface/hub", "*--*")
    if _has_file(layout, "Cargo.toml"):
        cargo = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        index = ("registry/index/*/config.json", "registry/index/*/.cache/*/*/*", "registry/index/*/.cache/[12]/*")
        _link(cargo, cache / "cargo", "config.toml", "registry/cache/*/*.crate", *index)
    if _has_file(layout, "go.mod"):
        modules = Path(os.environ.get("GOMODCACHE") or Path.home() / "go/pkg/mod")
        downloads = (f"cache/download/**/@v/*.{suffix}" for suffix in ("info", "mod", "zip", "ziphash"))
        _link(modules, cache / "go/pkg/mod", *downloads)


def _has_file(layout: Layout, name: str) -> bool:
    return any(any(folder.glob(pattern)) for folder in layout.folders for pattern in (name, f"*/{name}"))


def _link(theirs: Path, ours: Path, *patterns: str) -> None:
    def is_in_cache(path: Path) -> bool:
        """A command may have put a link in place of a folder."""
        return Path(os.path.realpath(path.parent)) == path.parent

    try:
        for pattern in patterns:
            for link in ours.glob(pattern):
                if not link.exists() and is_in_cache(link):
                    link.unlink()
            for download in theirs.glob(pattern):
                link = ours / download.relative_to(theirs)
                if not os.path.lexists(link) and is_in_cache(link):
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(download)
    except OSError as error:
        log.info("Cannot lend %s to commands: %s", theirs, error)
