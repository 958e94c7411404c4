"""What all gateware shares: streams, Verilog export and synthesis."""
