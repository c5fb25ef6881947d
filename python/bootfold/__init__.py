"""The bootstrap, cross-validation and permutation tests, with a Rust core.

The public names are listed once, in ``__init__.pyi``. Each loads its module on first use.
"""

import lazy_loader

from ._core import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
