"""Labelled recordings."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.files import StrPath
from .camera import Camera
from .recording import Recordings
from .sources import find_sources, natural_order, open_sources

SPLITS = ("train", "test")


@dataclass(frozen=True)
class Dataset:
    name: str
    recordings: Recordings
    labels: NDArray[np.intp]
    """Indices into `classes`."""
    classes: tuple[str, ...]
    is_test: NDArray[np.bool_] | None = None
    """The data set's own split, if it has one."""
    simulated: bool = False


def load_dataset(path: StrPath | None = None, *, seed: int = 0) -> Dataset:
    """List a data set with a folder per class, optionally under `Train` and `Test`.

    Any level may be a zip file. Recordings load when they are used. With no path, this is
    scikit-learn's digits through the camera simulator, whose noise follows `seed`.
    """
    if path is None:
        return _digits(seed)
    sources = find_sources(path)
    if not sources[0].folders:
        raise InputError(f"{path}: a data set is a folder or a zip file with a folder per class")
    deepest = max(len(source.folders) for source in sources)
    for source in sources:
        if source.folders[-1].lower() in SPLITS or len(source.folders) == 1 < deepest:
            raise InputError(f"{source.name}: is not in a folder named after its class")
    names = [source.folders[-1] for source in sources]
    classes = tuple(sorted(set(names), key=natural_order))
    index = {name: i for i, name in enumerate(classes)}
    splits = [_split(source.folders) for source in sources]
    if None in splits and set(SPLITS) <= set(splits):
        raise InputError(f"{sources[splits.index(None)].name}: is under neither Train nor Test")
    return Dataset(
        name=str(path),
        recordings=open_sources(sources),
        labels=np.array([index[name] for name in names]),
        classes=classes,
        is_test=np.array(splits) == "test" if set(splits) == set(SPLITS) else None,
    )


def _split(folders: tuple[str, ...]) -> str | None:
    """The nearest Train or Test below the path searched, whose own name means nothing."""
    return next((name.lower() for name in folders[:0:-1] if name.lower() in SPLITS), None)


def _digits(seed: int) -> Dataset:
    from scipy.ndimage import zoom
    from sklearn.datasets import load_digits

    digits = load_digits()

    # MNIST's proportions: thin, crisp strokes in a 20x20 box, on a 28x28 page.
    enlarge = zoom(np.eye(8), (2.5, 1), order=3, grid_mode=True, mode="grid-constant")
    strokes = np.clip((enlarge @ digits.images @ enlarge.T - 6) / 6, 0, 1)
    return Dataset(
        name="scikit-learn's digits through the camera simulator",
        recordings=Camera().record_all(np.pad(strokes, ((0, 0), (4, 4), (4, 4))), seed=seed),
        labels=digits.target,
        classes=tuple(map(str, digits.target_names)),
        simulated=True,
    )
