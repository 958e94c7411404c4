"""The network protocol, errors, fixed-point numbers and saved files."""
