# What grf finds in the trials of the power study. With a folder for their tables:
#   python -m benchmarks.treatment_designs FOLDER && Rscript benchmarks/reference/grf.R FOLDER
library(grf)
folder <- commandArgs(TRUE)[1]
forest <- function(d, ...) {
  causal_forest(d[1:6], d$y, d$arm, W.hat = 0.5, num.threads = 1, seed = d$run[1], ...)
}
found <- function(d) {
  fit <- forest(d, num.trees = 500)
  p <- c(best_linear_projection(fit, d[1:6])["x0", 4], test_calibration(fit)[2, 4])
  !is.na(p) & p <= 0.05
}
rates <- sapply(0:8, function(number) {
  trials <- read.csv(file.path(folder, sprintf("trials%d.csv", number)))
  rowMeans(sapply(split(trials, trials$run), found))
})
write.csv(data.frame(x0 = rates[1, ], any = rates[2, ]), "benchmarks/reference/grf.csv", row.names = FALSE)
