# For each CSV of id, group, t and rt: log(rt) = log(A + B exp(-r t)) + noise, with a full
# covariance and, as in pool, three means for each group. Prints the CPU seconds, the first group's
# means, their errors, and each person's log r.
suppressMessages(library(nlme))
arguments <- commandArgs(TRUE)
start <- log(as.numeric(arguments[1:3]))
for (path in arguments[-(1:3)]) {
  scores <- read.csv(path)
  scores$id <- factor(scores$id)
  grouped <- length(unique(scores$group)) > 1
  spent <- system.time(fit <- try(suppressWarnings(nlme(
    log(rt) ~ log(exp(a) + exp(b) * exp(-exp(r) * t)), scores,
    fixed = if (grouped) a + b + r ~ group else a + b + r ~ 1,
    random = a + b + r ~ 1 | id, start = if (grouped) c(rbind(start, 0)) else start
  )), silent = TRUE))
  if (inherits(fit, "try-error")) {
    cat("\n")
    next
  }
  means <- if (grouped) c(1, 3, 5) else 1:3
  own <- coef(fit)[levels(scores$id), ]
  rates <- if (grouped) own[[5]] + own[[6]] * tapply(scores$group, scores$id, max) else own[[3]]
  cat(spent[[1]] + spent[[2]], fixef(fit)[means], sqrt(diag(vcov(fit)))[means], rates, "\n")
}
