"""A value of Python's, numpy's or a data frame's, as the table's CSV would hold it."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from numbers import Number
from typing import Any

# Excel's, Google's and LibreOffice's, and the commonest ones in other languages.
_ERRORS = (
    "#N/A #REF! #VALUE! #DIV/0! #NAME? #NULL! #NUM! #SPILL! #CALC! #FIELD! #BLOCKED! #CONNECT! "
    "#BUSY! #UNKNOWN! #GETTING_DATA #ERROR! #NV #BEZUG! #WERT! #ZAHL! #VALEUR! #NOM? #NOMBRE! #N/D "
    "#¡REF! #¡VALOR! #¡DIV/0! #¿NOMBRE? #VALOR! #NOME? #VALORE! #RIF! #N/B #VERW! #WAARDE! #NAAM? "
    "#Н/Д #ЗНАЧ! #ССЫЛКА! #ДЕЛ/0! #ИМЯ?"
)
ERROR_VALUES = frozenset([*_ERRORS.split(), *(f"Err:{code}" for code in range(501, 541))])
"""What a spreadsheet writes for a formula that failed."""


def plain(value: Any) -> Any:
    """A string or a truth value, None for a missing one, or a list or dict of such values."""
    if type(value) in (str, bool) or value is None:
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return list(map(plain, value))
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, bytes):
        return _decoded(value)
    if not isinstance(value, str | Number | date | time | timedelta) or value != value:
        return None  # pandas' NA, NaN and NaT, or an object such as an image
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    # One missing value makes a data frame's whole numbers floats.
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _decoded(value: bytes) -> str | None:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return None
