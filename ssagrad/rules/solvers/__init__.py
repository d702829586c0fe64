"""The derivatives of roots, integrals and trajectories, by their mathematics and not through their iterations."""
