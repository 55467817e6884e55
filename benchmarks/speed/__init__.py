"""Every speed target, as ratios to ruptures' exact search measured in the same run."""
