"""Turns Python's and NumPy's dates into the text that the library's one parser reads, and durations into seconds."""

import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray


def convert_time(value: Any) -> Any:
    """An ISO 8601 string for a date or a clock time, seconds for a duration, and anything else unchanged."""
    if isinstance(value, (np.datetime64, np.timedelta64)):
        return convert_times(np.array([value])).item()
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat().replace("NaT", "")
    return value.total_seconds() if isinstance(value, datetime.timedelta) else value


def convert_times(times: Any) -> NDArray[Any]:
    """An array of strings, in which an empty one is missing, or of floats, in which NaN is."""
    array = np.ma.getdata(np.ma.asarray(times)).ravel()
    is_missing = np.ma.getmaskarray(np.ma.asarray(times)).ravel()
    if array.dtype.kind == "M":
        array = np.where(np.isnat(array), "", np.datetime_as_string(array.astype("M8[us]")))
    elif array.dtype.kind == "m":
        array = array / np.timedelta64(1, "s")
    elif array.dtype.kind == "O":
        items = [convert_time(item) for item in array]
        if any(isinstance(item, str) and item for item in items):
            array = np.array([item if isinstance(item, str) else "" for item in items])
        else:
            array = np.array([np.nan if item in ("", None) else item for item in items])
    if array.dtype.kind in "US":
        return np.where(is_missing, "", array.astype(str))
    return np.where(is_missing, np.nan, array.astype(float))
