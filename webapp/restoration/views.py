"""The page on which a picture's restoration is tried out."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse

from ml.core import limits
from ml.core.catalogue import find_operation
from ml.restoration.params import DECONVOLUTIONS, WITHOUT_SIGMA
from webapp.accounts.projects import project_page
from webapp.experiments.parameters import form_fields
from webapp.language.speech import said
from webapp.restoration.api import picture_of
from webapp.restoration.pairs import RESTORE

# The least, the most and the step of each slider. The box beside it takes other values too.
SLIDERS = {
    "sigma": (0, 75, 0.5),
    "strength": (0, 1, 0.05),
    "blur_px": (0.5, 40, 0.1),
    "angle_deg": (0, 180, 1),
}
UNFOLDED = ("method", "sigma", "strength", "blur", "blur_px", "angle_deg")
WORDS = {
    "auto": "Automatic",
    "median": "Median filter",
    "adaptive_wiener": "Adaptive Wiener filter",
    "notch": "Notch filter",
    "non_local_means": "Non-local means",
    "neural": "Neural denoiser",
    "wiener": "Wiener deconvolution",
    "richardson_lucy": "Richardson-Lucy deconvolution",
    "neural_deconvolution": "Neural deconvolution",
    "": "Estimated",
    "motion": "Straight motion",
    "defocus": "Defocus",
    "gaussian_blur": "Gaussian",
}


def viewer(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Query values set the fields."""
    item = picture_of(request.user, pk)
    values = {"angle_deg": None} | request.GET.dict()
    declared = form_fields(find_operation(RESTORE), item.project.pk, None, values)
    fields = {field["parameter"].name: field for field in declared}
    for name, slider in SLIDERS.items():
        fields[name]["slider"] = slider
    for field in (fields["method"], fields["blur"]):
        offered = (key for key, _ in field["choices"] if key != "average")  # of several frames
        field["choices"] = [(value, said(WORDS.get(value, value))) for value in offered]
    # With nothing to choose from, the usual form would send the user off to train a model.
    fields["model"]["choices"] = [("", said("Mercek's own")), *fields["model"]["choices"][1:]]
    pictures = item.dataset.items.filter(kind="image").order_by("name")
    data = {
        "item": item.pk,
        "cropSide": limits.VIEWED_CROP_SIDE,
        "deblurring": ["auto", *DECONVOLUTIONS],
        "withoutSigma": WITHOUT_SIGMA,
    }
    return project_page(
        request,
        "restoration/viewer.html",
        item,
        tab="datasets",
        item=item,
        data=data,
        main=[fields.pop(name) for name in UNFOLDED],
        folded=fields.values(),
        count=pictures.count(),
        previous=pictures.filter(name__lt=item.name).last(),
        next=pictures.filter(name__gt=item.name).first(),
    )
