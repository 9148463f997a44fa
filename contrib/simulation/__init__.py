"""A simulated fabric under a real OpenSM, for the demo, the tests and the benchmark."""
