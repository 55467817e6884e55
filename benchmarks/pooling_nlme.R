# For each CSV of id, group, t and rt: log(rt) = log(A + B exp(-r t)) + noise, with a full
# covariance. Prints the CPU seconds, the fixed effects, their errors, and each person's log r.
suppressMessages(library(nlme))
arguments <- commandArgs(TRUE)
start <- log(as.numeric(arguments[1:3]))
for (path in arguments[-(1:3)]) {
  scores <- read.csv(path)
  scores$id <- factor(scores$id)
  grouped <- length(unique(scores$group)) > 1
  spent <- system.time(fit <- try(suppressWarnings(nlme(
    log(rt) ~ log(exp(a) + exp(b) * exp(-exp(r) * t)), scores,
    fixed = if (grouped) list(a + b ~ 1, r ~ group) else a + b + r ~ 1,
    random = a + b + r ~ 1 | id, start = c(start, if (grouped) 0)
  )), silent = TRUE))
  if (inherits(fit, "try-error")) {
    cat("\n")
    next
  }
  own <- coef(fit)[levels(scores$id), ]
  rates <- own[[3]] + if (grouped) own[[4]] * tapply(scores$group, scores$id, max) else 0
  cat(spent[[1]] + spent[[2]], fixef(fit)[1:3], sqrt(diag(vcov(fit)))[1:3], rates, "\n")
}
