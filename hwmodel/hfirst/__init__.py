"""HFirst (Orchard et al., 2015): reference, kernel, estimator and gateware."""
