"""A toolkit for migration ecologists.

Each study is a subpackage: `migration`, `flock`, `origin`, `maturation` and `fitness`.
"""

from migrata.errors import InputError

__all__ = ["InputError"]
