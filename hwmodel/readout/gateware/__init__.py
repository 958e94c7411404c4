"""The fixed-point linear classifier in Amaranth."""
