"""HFirst as Amaranth stream components."""
