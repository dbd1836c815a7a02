"""Finds the repository and the site around a folder. It starts no process, since the hook must return at once."""

from pathlib import Path


def repo_root(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if (above / ".git").exists()), None)


def config_file(folder: Path) -> Path | None:
    """The nearest MkDocs configuration at or above a folder, within its repository."""
    root = repo_root(folder)
    for above in (folder, *folder.parents):
        for name in ("mkdocs.yml", "mkdocs.yaml"):
            if (above / name).is_file():
                return above / name
        if above == root:
            break
    return None


def project_folder(folder: Path) -> Path | None:
    config = config_file(folder)
    return config.parent if config else repo_root(folder)
