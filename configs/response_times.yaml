# A starting point for short response-time curves: tens to a few hundred trials a person and task.
#
#   lcfit run sample_data/response_times.csv -c configs/response_times.yaml \
#       --score rt --where correct=1 -o results
#
# Name your own columns with flags, or under `input`. Leave out errors and missed responses with
# --where: `average` fits raw values, uncleaned.

input:
  better: lower

fit:
  # Three parameters are all that a short, noisy curve can fix.
  model: exponential
  # Pieces describe response times themselves, not their ranks.
  scale: raw
  # A curve of under 100 trials gets one piece.
  min_window: 50
  max_pieces: 3

average:
  # A response takes time, so no asymptote is negative, even if a stray value is.
  asymptote_floor: 0
  extra_models: [power4, apex]
