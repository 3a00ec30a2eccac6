"""Networks whose architectures come from self-configuring genetic programming."""
