"""GPS side files, as a position for every trace."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ml.core.items import Item
from ml.radar.files.headers import lines_of, number_in
from ml.radar.files.line import Line

Fix = tuple[float, float, float, float]  # trace counted from 0, latitude°, longitude°, height

_NUMBER = r"(-?\d+(?:[.,]\d+)?)"
_COR = re.compile(rf"(\d+) .*? {_NUMBER} ([NS]) {_NUMBER} ([EW])(?: {_NUMBER})?", re.I)
_PLACE = r"(\d\d)(\d\d(?:\.\d+)?),([NS]),(\d{2,3})(\d\d(?:\.\d+)?),([EW])"
_GGA = re.compile(rf"\$..GGA,[^,]*,{_PLACE},[1-9],[^,]*,[^,]*,([^,]*)", re.I)
_RMC = re.compile(rf"\$..RMC,[^,]*,A,{_PLACE}()", re.I)


def _signed(degrees: float, hemisphere: str) -> float:
    return -abs(degrees) if hemisphere in "SWsw" else degrees


def _value(text: str | None) -> float:
    value = number_in(text or "")
    return np.nan if value is None else value


def _cor_fixes(lines: list[str]) -> Iterator[Fix]:
    """MALÅ: trace counted from 1, date, time, latitude, N or S, longitude, E or W, height."""
    for found in filter(None, map(_COR.match, lines)):
        trace, north, n_or_s, east, e_or_w, height = found.groups()
        place = _signed(_value(north), n_or_s), _signed(_value(east), e_or_w)
        yield float(trace) - 1, *place, _value(height)


def _dzg_fixes(lines: list[str]) -> Iterator[Fix]:
    """GSSI: `$GSSIS,trace`, then the NMEA sentences that came in at that trace."""
    sentence = _GGA if any(map(_GGA.match, lines)) else _RMC  # only GGA has the height
    trace = None
    for line in lines:
        if mark := re.match(r"\$GSSIS,(\d+)", line, re.I):
            trace = float(mark[1])
        elif trace is not None and (found := sentence.match(line)):
            north = _signed(int(found[1]) + float(found[2]) / 60, found[3])
            east = _signed(int(found[4]) + float(found[5]) / 60, found[6])
            yield trace, north, east, _value(found[7])


_FIXES = {".cor": _cor_fixes, ".dzg": _dzg_fixes}


def with_gps(line: Line, item: Item, suffix: str) -> Line:
    """The line with the coordinates in its side file, if it has that file."""
    side = item.sides.get(suffix)
    if side is None:
        return line
    fixes = np.array(list(_FIXES[suffix](lines_of(side)))).reshape(-1, 4)
    north, east = np.abs(fixes[:, 1:3].T)
    # Receivers log 0°, 0° until they find the satellites.
    fixes = fixes[(north <= 90) & (east <= 180) & (north + east > 0)]
    if len(fixes) == 0:
        note = f"{side.name} holds no GPS fix, so the traces have no coordinates."
        return replace(line, notes=(*line.notes, note))
    coordinates = interpolated(fixes, line.data.shape[1])
    missing = int(np.isnan(coordinates[:, 0]).sum())
    notes = [f"{missing:,} traces lie beyond the fixes in {side.name}, and have no coordinates."]
    return replace(line, coordinates=coordinates, notes=(*line.notes, *notes * bool(missing)))


def interpolated(fixes: np.ndarray, traces: int) -> np.ndarray:
    """(traces, 3) from (fixes, 4): straight between fixes, and on for one interval at each end."""
    fixes = fixes[np.unique(fixes[:, 0], return_index=True)[1]]
    fixes[:, 2] = np.unwrap(fixes[:, 2], period=360)
    if len(fixes) > 1:
        fixes = np.vstack([2 * fixes[0] - fixes[1], fixes, 2 * fixes[-1] - fixes[-2]])
    at = np.arange(traces)
    north, east, height = (np.interp(at, fixes[:, 0], v, np.nan, np.nan) for v in fixes.T[1:])
    return np.column_stack([north, east - 360 * np.round(east / 360), height])
