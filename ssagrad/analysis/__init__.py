"""Facts about typed IR: types, effects, aliases and activity."""
