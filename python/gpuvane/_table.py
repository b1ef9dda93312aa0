"""Samples as a pandas DataFrame."""

from __future__ import annotations

from . import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    import pandas


def to_data_frame(columns: _native.Columns) -> pandas.DataFrame:
    try:
        import numpy
        import pandas
    except ImportError as error:
        raise ImportError("to_pandas() needs pandas: pip install pandas") from error

    times = numpy.frombuffer(columns.time_us())
    microseconds = numpy.nan_to_num(times).astype("int64").astype("datetime64[us]")
    return pandas.DataFrame(
        {
            "time": pandas.Series(microseconds).mask(numpy.isnan(times)).dt.tz_localize("UTC"),
            "elapsed_s": numpy.frombuffer(columns.elapsed_s()),
            **{name: numpy.frombuffer(values, "int32") for name, values in columns.integers()},
            **{
                name: pandas.Categorical.from_codes(numpy.frombuffer(codes, "int32"), names)
                for name, codes, names in columns.labels()
            },
            **{name: numpy.frombuffer(values) for name, values in columns.numbers()},
        }
    )
