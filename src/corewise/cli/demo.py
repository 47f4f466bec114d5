from corewise.cli.options import Folder
from corewise.cli.study import study


def demo(folder: Folder = None) -> None:
    """Compare three prefetchers on the shipped traces."""
    study("demo", folder)
