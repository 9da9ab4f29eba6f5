"""Transforms from a sheet to the ground. docs/maps.md describes each.

Inside this package a point is the complex number x + iy, centred and scaled: `z` on the sheet and
`w` on the ground. Each family has `fit(z, w)`, which gives a function of z, and most have
`left_out(z, w, held)`. There `held` is (folds, n) booleans, and the answer is (folds, n) errors,
predicted less given. Where `held` is true, the error is that of the fit without the fold.
Elsewhere it is that of the fit without the fold and that point too, which is what choosing inside
the fold goes by. It is NaN where the remaining points do not determine the transform.
"""

from ml.maps.transforms.families import FAMILIES
from ml.maps.transforms.transform import Transform
from ml.maps.transforms.validation import fit_transform

__all__ = ["FAMILIES", "Transform", "fit_transform"]
