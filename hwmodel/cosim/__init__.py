"""Holding RTL equal to a golden model, under cocotb or in batch."""
