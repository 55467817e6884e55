# Seed for everything random.
seed: 0

# How to read your files. Each key is also a flag.
input:
  # Column that says who. With none, each file is one participant, named by its stem.
  participant: null
  # Columns that name the task or condition. A curve is one participant in one task.
  task: []
  # Column that holds a between-people group.
  group: null
  # Columns that give the order of practice, outermost counter first.
  trial: []
  # Column that holds the measure.
  score: null
  # Column that says when each score was taken.
  timestamp: null
  # Trial-level columns, categories or numbers, whose effects are estimated and taken out.
  adjust: []
  # higher | lower. Required unless the column is named score or normalize.method is given.
  better: null
  # Keep only these rows: COL=VALUE, COL!=VALUE or COL!= (not empty); * is a wildcard.
  where: []
  # Further score values that mean no score; * is a wildcard.
  missing: []
  # Suffixes or prefixes to remove from scores, such as ms, % or brackets.
  strip: []
  # Scores written as words: TEXT=NUMBER, such as Correct=1.
  recode: []
  # Where lower is better, a 0 or -1 far below the other scores is real, not no response.
  keep_zeros: false
  # The trial columns are outermost first, though the rows or timestamps follow another order.
  keep_trial_order: false
  # Whether files have a header row, where that cannot be told.
  header: null
  # long (one score a row) | rows (one curve a row) | columns (one curve a column).
  layout: long
  # Columns to pass over, such as those of a wide sheet that hold no scores; * is a wildcard.
  ignore: []
  # exact | merge. Whether ids such as Ann and ann are two or one, where a file has both.
  ids: null
  # point | comma. The decimal mark, where numbers such as 1,234 leave it open.
  decimal: null
  # dmy | mdy. Day or month first, where dates such as 03/04/2020 leave it open.
  date_order: null
  # s | ms | us | ns (since 1970) | days (spreadsheet dates). The unit of numeric timestamps.
  time_unit: null
  # The character between fields, or tab or space. Default: detected among , ; | and tab.
  delimiter: null
  # The text encoding. Default: detected among UTF-8, UTF-16 and Windows-1252.
  encoding: null
  # The name of the sheet to read, where several in a workbook hold scores.
  sheet: null

# Putting each task's scores on a normal scale.
normalize:
  # rank | given (scores are on the normal scale already).
  method: rank

# Finding outliers, and the length rules.
clean:
  # Prior probability that a score is an outlier; 0 turns removal off.
  outlier_prior: 0.05
  # Mean of outliers, on the normal scale.
  outlier_mean: -1.5
  # Variance of outliers.
  outlier_variance: 1.0
  # Variance of a step between scores. auto is max(0.25, 2.6 σ²); the paper's is 0.25.
  walk_variance: auto
  # Remove a score whose probability of being an outlier is above this.
  threshold: 0.25
  # Opening scores that are never outliers; the paper's is 0.
  protect_first: 5
  # Keep a sharp drop or rise that the next scores follow; the paper's is false.
  protect_transitions: true
  # Remove a raw score that lies absurdly far from its neighbours, on either side; ranks hide those.
  # The paper's is false.
  remove_spikes: true
  # Skip curves with fewer kept scores; the paper's is 500.
  min_length: null
  # Keep only this many opening scores of a curve; the paper's is 500.
  max_length: null

# Fitting pieces to each curve.
fit:
  # power4 | power3 | exponential | apex.
  model: power4
  # Fewest scores in a piece; at least 6.
  min_window: 50
  # Most pieces in a curve; at most 50.
  max_pieces: 10
  # raw | log | normalized | auto (for each task, the first that has steady, even noise).
  scale: auto
  # count (kept scores) | trial (your numbers). Unset: count, but refuse very uneven trials.
  time: null

# Choosing each curve's number of pieces.
select:
  # calibrated | spaicc (the paper's) | aicc | aic | bic.
  criterion: calibrated
  # The most that calibrated may split a smooth curve, as a probability.
  alpha: 0.05
  # Noise standard deviation on the fitted scale: auto | a number | {task: number, ...}.
  noise_sigma: auto

# Describing transitions.
transitions:
  # Most curves in the smooth control, and twice the most in the shuffled one. 0: no controls.
  control_curves: 1000

# Averaging curves, and testing whether that distorts them.
average:
  # auto (one short, one long) | a length | a list of lengths.
  block: auto
  # Where to cut curves. auto keeps the most scores in means across people, and cuts nothing else;
  # shortest (the paper's) or a number cuts every curve for everything.
  length: auto
  # auto (0 where all values are positive and lower is better, else none) | a number | null.
  asymptote_floor: auto
  # Width of the moving-window smooths: auto (about a short block) | a width | a list.
  window: auto
  # Most scores to smooth | all. In a larger study, a random sample of curves is smoothed.
  smoothed_scores: 1000000
  # Four-parameter models to fit beside power3 and exponential: any of power4, apex.
  extra_models: []
  # Averaging is unsafe where the linearity test's p-value is at most this.
  alpha: 0.05

# How fast and how far each person learned.
pool:
  # auto (the next three, each by its evidence) | exponential | power4 | power3 | apex.
  model: auto
  # The trial at which final is taken, where a curve's first is 1 | auto (the median length).
  horizon: auto
  # auto (from each task's scores) | additive | multiplicative | binomial (0/1 scores).
  noise: auto

# Where each learner will be after more practice.
forecast:
  # Trials to look ahead; at most 10,000.
  ahead: 50
  # A level in your own units: how likely is each learner to reach it, and when?
  target: null

# The report.
report:
  # Further columns of the participants file to regress on.
  covariates: []
  # Spacing of the scores that measure noise for variance explained. auto is 2 where clean has
  # removed scores, which makes neighbours alike; the paper's is 1.
  noise_lag: auto
  # Format of the figure files beside the page: svg | pdf.
  figure_format: svg

# Simulating curves with known truth. They follow fit.model and fit.min_window.
simulate:
  # Curves in each task.
  curves: 100
  # Tasks; every participant does each.
  tasks: 1
  # Scores in each curve.
  length: 500
  # Numbers of pieces, given to the curves in turn. Those too many for the length are unused.
  pieces: [1, 2, 3, 4]
  # Change in level at each transition; negative is a drop. With 0, pieces meet.
  jump: 0.0
  # independent | autocorrelated | heavy_tailed | learners | days | response_times | residuals |
  # binary (scores of 0 or 1)
  noise: independent
  # Standard deviation of the noise; for response_times, of its logarithm. auto is the paper's
  # √0.096 or, for the other kinds with --fits, that of the fits' residuals.
  noise_sigma: auto
  # Lag-1 correlation of autocorrelated noise.
  autocorrelation: 0.3
  # Mean number of trials in a day, for timestamps and for days noise.
  day_length: 5.0
  # Standard deviation of each day's level under days noise, as a multiple of noise_sigma.
  day_shift: 0.5
  # Length of the blocks in which real residuals are shuffled.
  block: 10
  # Share of scores that are lapses, far worse than the curve.
  outliers: 0.0
  # Whether to write a timestamp for each score. With a warm_up, one always is.
  timestamps: false
  # How much worse each later day's first score is; for response_times, as a share.
  warm_up: 0.0
  # Scores in which a warm-up fades by a factor of e.
  warm_up_length: 5.0
  # Standard deviation over learners of the logarithm of their warm-up.
  warm_up_spread: 0.3
  # Share of the warm-up that is added for each doubling of the pause, from one day.
  warm_up_growth: 0.0
  # A typical learner's lowest chance of a 1, for binary noise.
  accuracy_start: 0.55
  # A typical learner's highest chance of a 1, for binary noise.
  accuracy_end: 0.9
  # Groups of participants, of equal size. With more than 1, there is a column `group`.
  groups: 1
  # Each group's pieces run this many times as slowly as the one before's, to the same levels.
  group_half_time: 1.0
  # Each group gains this share of what the one before does, from the same start.
  group_gain: 1.0

# Measuring how well each criterion does.
validate:
  # Simulated curves for each number of pieces in simulate.pieces.
  curves: 1000
  # Simulated curves, and your own, whose scores are predicted; the paper's is 1000.
  predicted_curves: 200
  # Predict no further into a curve than this many scores; at most 5000.
  predicted_length: 1000
  # Simulated studies for the check on variance explained; at most 1000.
  variance_studies: 100
