"""Keeping what a slow program made, under the hash of all that went into it."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..core.files import cache_dir, staged
from ..core.progress import stage
from .programs import require


def build(
    program_name: str,
    arguments: Sequence[str],
    *,
    sources: Mapping[str, bytes],
    product: str,
    description: str,
) -> Path:
    """Run a program in a folder that holds `sources`, unless its `product` is already kept."""
    program = require(program_name)
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in sources.items()}
    recipe = json.dumps([str(program.path), program.version, list(arguments), digests])
    folder = cache_dir() / "builds" / hashlib.sha256(recipe.encode()).hexdigest()[:32]
    kept = folder / Path(product).name
    if not kept.exists():
        with stage(description), tempfile.TemporaryDirectory() as workshop:
            for name, content in sources.items():
                Path(workshop, name).write_bytes(content)
            program.run(*arguments, cwd=Path(workshop))
            with staged(folder) as scratch:
                shutil.copy(Path(workshop, product), scratch)
    return kept
