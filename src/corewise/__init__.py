"""A processor that learns what to prefetch and where to run tasks, with simulators to measure it.

docs/python-api.md is the manual of what is exported here. It is imported on first use, so that
the command line starts quickly.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

__version__ = "0.1.0.dev0"

if TYPE_CHECKING:
    from corewise.api import *  # noqa: F403
else:

    def __getattr__(name):
        # Python asks here for special names too, and for a submodule before it imports it.
        ours = name.isidentifier() and not name.startswith("_") and not find_spec(f"corewise.{name}")
        if name == "__all__" or (ours and name in import_module("corewise.api").__all__):
            return getattr(import_module("corewise.api"), name)
        raise AttributeError(f"module 'corewise' has no attribute {name!r}")

    def __dir__():
        return [*import_module("corewise.api").__all__, "__version__"]
