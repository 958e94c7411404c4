"""The kinds of network that a study can name."""

from importlib import import_module
from importlib.metadata import entry_points
from typing import cast

from ..core.errors import InputError
from ..core.network import Network

# Modules that follow the `Network` protocol, imported when a study names them.
NETWORKS = {
    "hfirst": "hwmodel.hfirst.network",
    "sslca": "hwmodel.sslca.network",
    "cascade": "hwmodel.lif.cascade.network",
    "nir": "hwmodel.lif.nir.network",
}
ENTRY_POINTS = "hwmodel.networks"  # by which other packages add theirs
# A file with one of these endings is a study of that network, with the file as its section's path.
SUFFIXES = {".nir": "nir"}


def network(name: object) -> Network:
    known = NETWORKS
    if name not in [*known]:  # looking through the installed packages takes a moment
        known = {each.name: each.module for each in entry_points(group=ENTRY_POINTS)} | NETWORKS
    if not isinstance(name, str) or name not in known:
        raise InputError(f"network must be one of {', '.join(known)}, not {name!r}")
    return cast(Network, import_module(known[name]))
