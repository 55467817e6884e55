# Arguments: a CSV with a curve in each row, its noise's σ, the shortest piece and the penalty.
# Prints the CPU seconds for each curve, and then each curve's number of pieces.
if (!suppressMessages(require(changepoint, quietly = TRUE))) quit(status = 3)
given <- commandArgs(trailingOnly = TRUE)
curves <- as.matrix(read.csv(given[1], header = FALSE)) / as.numeric(given[2])
count <- function(scores) {
  columns <- cbind(scores, 1, log(seq_along(scores)))
  1 + ncpts(cpt.reg(
    columns, penalty = "Manual", pen.value = as.numeric(given[4]), method = "PELT",
    minseglen = as.integer(given[3]), shape = -1, param.estimates = FALSE
  ))
}
invisible(count(curves[1, ]))
spent <- system.time(counts <- apply(curves, 1, count))
cat((spent[["user.self"]] + spent[["sys.self"]]) / nrow(curves), counts, "\n")
