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

# Where longitude and latitude are fitted: as they stand, or on a plane that touches their middle.
PlaneName = Literal["auto", "local", "degrees"]
