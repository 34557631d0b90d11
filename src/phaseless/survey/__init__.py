"""A first reconstruction under smooth priors, which finds out what every method needs to know.

It yields the start, the scatter, the outliers, and those corrections of the model with which the
field predicts the validation pixels clearly better. It never asks which instrument it has.
"""
