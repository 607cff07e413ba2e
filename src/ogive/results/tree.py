"""A fit's arrays as ArviZ groups: in memory as a DataTree, and on disk as netCDF.

The file is written and read with h5netcdf itself, since loading xarray, and Dask through it,
takes longer than a default fit.
"""

from __future__ import annotations

import io
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ogive.files import whole_file

if TYPE_CHECKING:
    import xarray as xr

# Each variable is its dimensions and its values. One named like its dimension is a coordinate.
type Group = dict[str, tuple[tuple[str, ...], NDArray]]
type Groups = dict[str, Group]


def to_tree(groups: Groups, attributes: Mapping[str, Any]) -> xr.DataTree:
    import xarray as xr

    tree = xr.DataTree.from_dict({name: xr.Dataset(group) for name, group in groups.items()})
    tree.attrs.update(attributes)
    return tree


def write_netcdf(groups: Groups, attributes: Mapping[str, Any], path: Path) -> None:
    import h5netcdf

    # HDF5 does not recover from a full disk, so it writes to memory.
    with h5netcdf.File(image := io.BytesIO(), "w") as file:
        file.attrs.update(attributes)
        for name, group in groups.items():
            _write_group(file.create_group(name), group)
    with whole_file(path) as draft:
        draft.write_bytes(image.getvalue())


def _write_group(stored: Any, group: Group) -> None:
    import h5py

    stored.dimensions = {
        dimension: size
        for dimensions, values in group.values()
        for dimension, size in zip(dimensions, values.shape, strict=True)
    }
    for name, (dimensions, values) in group.items():
        if values.dtype.kind in "OUT":
            stored.create_variable(name, dimensions, h5py.string_dtype(), values.astype(object))
            continue
        # Only whole numbers shrink. The checksum finds a damaged file.
        packing = {"compression": "gzip", "compression_opts": 1} if values.dtype.kind != "f" else {}
        data = values.astype(np.int8) if values.dtype == bool else values
        variable = stored.create_variable(name, dimensions, data=data, fletcher32=True, **packing)
        if values.dtype == bool:
            variable.attrs["dtype"] = "bool"  # xarray's convention


def read_netcdf(path: Path) -> dict[str, dict[str, NDArray]]:
    """The values of every variable, by group."""
    import h5py

    def values(variable: Any) -> NDArray:
        if h5py.check_string_dtype(variable.dtype):
            return variable.asstr()[...]
        return variable[...].astype(bool) if "dtype" in variable.attrs else variable[...]

    # By its path, HDF5 would refuse a file that xarray holds open with other settings.
    with path.open("rb") as stream, h5py.File(stream, "r") as file:
        return {
            name: {key: values(variable) for key, variable in group.items()}
            for name, group in file.items()
        }
