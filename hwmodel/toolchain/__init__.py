"""Finding, installing and running outside programs."""
