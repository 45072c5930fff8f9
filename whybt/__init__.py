"""whybt: a backtrader plugin that says why each trade happened."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that `whybt --help` loads no numeric library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
