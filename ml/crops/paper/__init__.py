"""Acar and Özerdem's method: texture features and a grid of classical classifiers."""
