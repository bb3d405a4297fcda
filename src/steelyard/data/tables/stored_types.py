"""Names for the values of types that only Parquet and Arrow files have."""

import json
import re

import numpy as np
import polars as pl

from steelyard.data.tables.columns import Column

_NUMPY_UNITS = {"Y": "Y", "A": "Y", "M": "M", "D": "D", "h": "h", "min": "m", "s": "s"}
_UUID_PARTS = r"^(.{8})(.{4})(.{4})(.{4})(.{12})$"
_UUID_BYTES = 16


def without_extension(values: pl.Series) -> pl.Series:
    """A period as pandas prints it, and any other extension type as what it stores."""
    if not hasattr(values.dtype, "ext_name"):
        return values
    stored = values.ext.storage()
    if values.dtype.ext_name() != "pandas.period":
        return stored
    frequency = json.loads(values.dtype.ext_metadata())["freq"]  # type: ignore[attr-defined]
    if frequency == "Q-DEC":
        return (stored // 4 + 1970).cast(pl.String) + "Q" + (stored % 4 + 1).cast(pl.String)
    unit = _NUMPY_UNITS.get(frequency.partition("-")[0])
    if unit is None:
        return stored
    periods = stored.drop_nulls().unique()
    names = np.datetime_as_string(periods.to_numpy().astype(f"datetime64[{unit}]"))
    return stored.replace_strict(periods, names.tolist(), return_dtype=pl.String)


def without_fixed_offset(values: pl.Series) -> pl.Series:
    """Times in a zone such as +05:30 as text. Polars panics if it has to print them itself."""
    dtype = values.dtype
    if not isinstance(dtype, pl.Datetime):
        return values
    if not (offset := re.fullmatch(r"([+-])(\d\d):?(\d\d)", dtype.time_zone or "")):
        return values
    sign, hours, minutes = offset.groups()
    times = values.to_physical().cast(pl.Datetime(dtype.time_unit))
    local = times.dt.offset_by(f"{sign.strip('+')}{hours}h{minutes}m")
    return local.cast(pl.String) + f"{sign}{hours}:{minutes}"


def bytes_as_text(column: Column) -> pl.Series:
    """UUIDs in their usual form, and other bytes as the text that they must be."""
    cells, digits = pl.lit(column.values), pl.lit(column.values).bin.encode("hex")
    is_uuid = (cells.bin.size() == _UUID_BYTES) & ~digits.str.contains("^([2-7].)*$")
    uuids = pl.when(is_uuid).then(digits.str.replace(_UUID_PARTS, "${1}-${2}-${3}-${4}-${5}"))
    try:
        return pl.select(uuids.fill_null(pl.when(~is_uuid).then(cells).cast(pl.String))).to_series()
    except pl.exceptions.PolarsError:
        raise column.error(
            "it holds bytes that are neither text nor UUIDs. Save it as text."
        ) from None
