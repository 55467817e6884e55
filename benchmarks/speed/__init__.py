"""lcfit's speed beside its peers and an earlier release, as ratios from one run."""
