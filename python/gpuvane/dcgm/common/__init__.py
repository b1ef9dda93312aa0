"""The helpers that DCGM's sample clients, and the clients modelled on them, import from `common`."""
