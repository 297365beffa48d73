"""Sequential minimal optimisation. `driver` is the way in."""
