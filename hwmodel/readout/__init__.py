"""Scaling, linear classifiers, their fixed-point form and its gateware."""
