"""Energy estimates from simulated activity, with what they rest on."""
