from pathlib import Path

from corewise.cli.options import Folder
from corewise.cli.study import study


def demo(folder: Folder = None) -> None:
    """Compare three prefetchers on the shipped traces, then schedulers on a simulated chip."""
    folder = folder or Path("corewise-demo")
    study("demo", folder=folder)
    study("demo-thermal", folder=folder / "thermal")
