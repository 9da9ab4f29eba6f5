"""What the editor and maps.export can write. The web process loads this, so it is light."""

from typing import Literal

from ml.core.operation import InputFile, Params, param

PARCEL_FORMS = {
    "gpkg": "GeoPackage",
    "geojson": "GeoJSON, in WGS 84",
    "dxf": "DXF",
    "csv": "CSV, a row for each parcel",
    "corners": "CSV, a row for each corner",
}
POINT_FORM_TITLES = {
    "csv": "CSV",
    "xlsx": "Excel",
    "points": "QGIS .points",
    "points-pixel": "QGIS .points, with pixelX",
    "points-old": "QGIS .points, five columns",
}


class ExportParams(Params):
    form: Literal["gpkg", "geojson", "dxf", "csv", "corners"] = param(
        "gpkg", help="csv has a row for each parcel, and corners one for each corner."
    )
    output_crs: str = param(
        "", title="Output system", help="Such as EPSG:5256. Empty: as set in the editor."
    )
    common: InputFile | None = param(
        None,
        reads="points",
        title="Common points",
        help="For a Helmert step: each in the sheet's system, then in the output's. "
        "Empty: those given in the editor, unless the output system is set here.",
    )
