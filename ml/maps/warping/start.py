"""Choosing maps.warp's files, and decoding the scan while the slower libraries load."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.result import Result
from ml.formats.kinds import kind_of, suffix_of
from ml.formats.text import fold, listed
from ml.maps.scanparams import SCAN_KINDS
from ml.maps.scans import read_scan
from ml.maps.warping.params import WarpParams


def run_warp(items: Sequence[Item], params: WarpParams, context: Context) -> Result:
    scan, file = _scan_and_points(items, params.points)
    context.progress(0, "Reading the scan, and fitting")
    with ThreadPoolExecutor(1) as beside:
        reading = [beside.submit(read_scan, scan, params.page, params.dpi)]
        from ml.maps.warping.run import warp_scan

        return warp_scan(scan, lambda: reading.pop().result(), file, params, context)


def _scan_and_points(items: Sequence[Item], given: Item | None) -> tuple[Item, Item]:
    scans = [item for item in items if kind_of(item.name) in SCAN_KINDS.split()]
    scans = [item for item in scans if not given or item.sha256 != given.sha256] or scans
    if len(scans) != 1:
        found = listed([item.name for item in scans]) or "none"
        raise InputError(f"A set of control points fits one scan. Give one, and not {found}.")
    scan = scans[0]
    qgis_names = [fold(f"{name}.points") for name in (scan.name, scan.name.rpartition(".")[0])]
    beside = (item for name in qgis_names for item in items if fold(item.name) == name)
    if file := given or next(beside, None):
        return scan, file
    if suffix_of(scan.name) in (".tif", ".tiff"):
        return scan, scan
    raise InputError(f"{scan.name} needs control points. Give their file as points.", "points")
