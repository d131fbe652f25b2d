"""The files that a path, a folder or a glob stands for."""

import glob
import os
import re
from pathlib import Path

from fitline.errors import DataError


def expanded(path: Path) -> list[Path]:
    """In natural order, so that part-10 follows part-9."""
    if path.is_dir():
        found = [
            p
            for p in path.rglob("*")
            if not any(part.startswith((".", "_", "~$")) for part in p.relative_to(path).parts)
        ]
    elif not os.path.lexists(path) and re.search(r"[*?[]", str(path)):
        found = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    else:
        return [path]
    if not (files := [p for p in found if p.is_file()]):
        raise DataError("no_files", path=path)
    return sorted(
        files,
        key=lambda p: [int(x) if i % 2 else x for i, x in enumerate(re.split("([0-9]+)", str(p)))],
    )
