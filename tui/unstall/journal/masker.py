"""A masker for a program that shows a workspace, and is not its worker."""

from pathlib import Path

from unstall.file_search import MOST_FOLDERS
from unstall.journal.folder import StateFolder
from unstall.journal.status import read_status
from unstall.masking import Masker
from unstall.settings import Settings
from unstall.workspace.layout import Layout


def masker_for(root: Path, most_folders: int = MOST_FOLDERS) -> Masker:
    """It covers the project folders that the workspace's last worker had."""
    status = read_status(StateFolder.of(root))
    layout = Layout(root, root / "TASKS.md", Settings(project=status.projects if status else ()))
    return Masker.for_workspace(layout, most_folders=most_folders)
