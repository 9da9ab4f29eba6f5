"""What the operations that read a scan declare alike. Nothing heavy is imported."""

from typing import Any

from ml.core.items import Item
from ml.core.operation import FileKind, Params, param

DPI = 300
SCAN_KINDS = "image pdf"


class ScanParams(Params):
    page: int = param(1, ge=1, advanced=True, help="The page of a PDF or a TIFF.")
    dpi: float = param(
        DPI,
        ge=10,
        le=2400,
        unit="dpi",
        advanced=True,
        title="PDF resolution",
        help="For drawing a PDF page that is not one scanned picture.",
    )


def _inspect_pdf(item: Item) -> tuple[dict[str, Any], bytes]:
    from ml.formats.pdfs import inspect_pdf

    return inspect_pdf(item, DPI)


PDF_KIND = FileKind("pdf", (".pdf",), _inspect_pdf)
