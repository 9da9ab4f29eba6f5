"""Şişman and Demirtaş's experiment, and their published figures."""

from ml.core.reproduction import UNPUBLISHED, Reproduction, Row

PAPER = Reproduction(
    citation="Y. Şişman and H. Demirtaş, Artificial Neural Networks Method for Map Digitization.",
    caption="Root mean square error (Tables 2 and 3)",
    operation="maps.fit",
    runs={
        "similarity": {"transform": "similarity", "split": "all"},
        "affine": {"transform": "affine", "split": "all"},
        "paper": {"transform": "paper", "split": "paper"},
        "default": {"transform": "auto", "split": "paper"},
    },
    rows=[
        Row("Similarity, at the fitted points", "0.5284 m", "similarity", "", ("fit_rmse",)),
        Row("Affine, at the fitted points", "0.1708 m", "affine", "", ("fit_rmse",)),
        Row("Network, at the check points", "0.2109 m", "paper", "default", ("check_rmse",)),
        Row("Its y (east)", "0.118 m", "paper", "default", ("check_rmse_east",)),
        Row("Its x (north)", "0.175 m", "paper", "default", ("check_rmse_north",)),
        Row("Network, cross-validated", UNPUBLISHED, "paper", "default", ("cv_rmse",)),
    ],
    contest=("paper", "default"),
    asks=("crs", "seed"),
    notes=(
        "The paper fitted similarity and affine to all its 70 points, and tested its network on 10 "
        "that it had not seen. So its three figures do not measure the same thing.",
        "It gives no formula for the errors of similarity and affine. Ours divide by the number of "
        "points.",
    ),
)
