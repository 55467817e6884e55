# The analysis of Donner & Hardy (2015), as published. It keeps only curves of 500 scores or more.
# Its criterion finds transitions in many smooth curves: see docs/selection.md.
normalize:
  method: rank
clean:
  outlier_prior: 0.05
  outlier_mean: -1.5
  outlier_variance: 1.0
  walk_variance: 0.25
  threshold: 0.25
  protect_first: 0
  protect_transitions: false
  remove_spikes: false
  min_length: 500
  max_length: 500
fit:
  model: power4
  min_window: 50
  max_pieces: 10
  scale: normalized
  time: count
select:
  criterion: spaicc
  noise_sigma: auto
report:
  noise_lag: 1
