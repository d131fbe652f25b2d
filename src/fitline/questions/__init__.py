"""A file for each question: its settings, the table that answers it, and how that is shown."""

import importlib
import pkgutil

# Each registers its question as it is imported.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
