"""MNIST through the camera simulator, as files in N-MNIST's layout. They are made once."""

import hwmodel
from hwmodel.core.files import cache_dir
from hwmodel.core.parallel import map_chunks
from hwmodel.events.formats.nmnist import encode
from tests.benchmarks.common import outside_data
from tests.support import read_mnist


def simulated(train=range(60_000), test=range(10_000)):
    """The folder with these training and test images."""
    root = cache_dir() / f"benchmarks/mnist-{train.start}-{train.stop}-{test.start}-{test.stop}"
    if not root.exists():
        unfinished = root.with_name("unfinished")
        for seed, (split, name, chosen) in enumerate(
            [("Train", "train", train), ("Test", "t10k", test)]
        ):
            images, labels = (each[chosen] for each in read_mnist(outside_data(), name))
            _write(unfinished / root.name / split, images, labels, seed)
        (unfinished / root.name).rename(root)
    return root


def _write(folder, images, labels, seed):
    recordings = hwmodel.Camera().record_all(images, seed=seed)
    for label in set(labels):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)

    def save(chunk):
        for i in chunk:
            (folder / f"{labels[i]}/{i + 1:05}.bin").write_bytes(encode(recordings[i], "simulated"))

    map_chunks(save, len(labels), size=100, n_jobs=-1, description="Simulating")
