"""The choices that fitting offers, for declarations: nothing heavy is imported here."""

from typing import Literal

TransformName = Literal[
    "auto",
    "similarity",
    "affine",
    "projective",
    "poly2",
    "poly3",
    "tps",
    "collocation",
    "network",
    "paper",
]
TRANSFORM_TITLES = {
    "auto": "automatic choice",
    "similarity": "similarity transform",
    "affine": "affine transform",
    "projective": "projective transform",
    "poly2": "second-order polynomial",
    "poly3": "third-order polynomial",
    "tps": "thin-plate spline",
    "collocation": "collocation transform",
    "network": "regularised network",
    "paper": "paper's network",
}

# Where longitude and latitude are fitted: as they stand, or on a plane that touches their middle.
PlaneName = Literal["auto", "local", "degrees"]
