"""Moments, extended precision and the solve. Arrays only: no names, rows or files."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
