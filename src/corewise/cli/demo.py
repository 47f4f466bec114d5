from corewise.cli.options import Folder
from corewise.cli.study import study


def demo(folder: Folder = None) -> None:
    """Compare sms, context and sarsa-dqn on the traces that ship with corewise."""
    study("demo", folder)
