"""A nonlinear mixed model of one-piece learning curves. `pooling` is the way in."""
