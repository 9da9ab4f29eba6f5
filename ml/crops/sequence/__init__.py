"""Stages of a dated series, decoded in the order in which a crop passes through them."""
