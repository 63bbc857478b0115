# Makes validation.csv and validation.json: models from the first 300 rows, judged on the others.
# Run it from this folder.
suppressMessages({
  library(survival)
  library(riskRegression)
  library(prodlim)
  library(splines)
  library(jsonlite)
})

set.seed(26)
n <- 600
d <- data.frame(a = round(rnorm(n), 3), b = round(runif(n, 1, 4), 3), g = sample(c("u", "v", "w"), n, TRUE))
times <- cbind(
  rexp(n, 0.15),
  rexp(n, 0.1 * exp(0.7 * d$a + 0.3 * d$b + 0.4 * (d$g == "v"))),
  rexp(n, 0.1 * exp(-0.5 * d$a)),
  rexp(n, 0.05)
)
d$time <- round(apply(times, 1, min), 5)
# The times of the first rows are rounded, so that the fits meet ties.
d$time[1:300] <- ceiling(10 * d$time[1:300]) / 10
d$status <- apply(times, 1, which.min) - 1
d$any <- as.integer(d$status > 0)
write.csv(d, "validation.csv", row.names = FALSE, quote = FALSE)
old <- d[1:300, ]
new <- d[301:n, ]
horizon <- 3

cox <- coxph(Surv(time, any) ~ a + ns(b, 2) + g, old, x = TRUE)
causes <- CSC(Hist(time, status) ~ a + b + g, old)
risks <- list(
  cox = 1 - t(summary(survfit(cox, new), times = c(1, horizon))$surv),
  causes = predictRisk(causes, new, times = c(1, horizon), cause = 1)
)
simple <- plogis(new$a - 0.5)

scores <- function(formula, risk) {
  found <- Score(list(simple = simple, model = risk), formula, new, times = horizon, cause = 1,
    cens.model = "km", conservative = FALSE, null.model = FALSE)
  lapply(found[c("AUC", "Brier")], function(one) {
    list(value = one$score[[3]][2], se = one$score$se[2], gain = abs(one$contrasts[[4]]), gain_se = one$contrasts$se)
  })
}

calibration <- function(status, risk) {
  observed <- summary(survfit(Surv(new$time, factor(status)) ~ 1), times = horizon)$pstate[2]
  lost <- survfit(Surv(new$time, status == 0) ~ 1)
  followed <- stepfun(lost$time, c(1, lost$surv), right = TRUE)
  happened <- status == 1 & new$time <= horizon
  known <- status > 0 | new$time >= horizon
  weights <- known / followed(pmin(new$time, horizon))
  logit <- qlogis(risk)
  regress <- function(formula) glm(formula, quasibinomial, weights = weights, control = list(epsilon = 1e-13))
  few <- min(sum(happened), sum(known & !happened)) < 100
  knots <- quantile(logit, if (few) c(0.1, 0.5, 0.9) else c(0.05, 0.35, 0.65, 0.95))
  smooth <- regress(happened ~ ns(logit, knots = knots[2:(length(knots) - 1)], Boundary.knots = range(knots)))
  list(
    calibration_slope = coef(regress(happened ~ logit))[[2]],
    oe_ratio = observed / mean(risk),
    ici = mean(abs(fitted(smooth) - risk)),
    net_benefit = mean(weights * (risk >= 0.4) * (happened - (1 - happened) * 0.4 / 0.6))
  )
}

write_json(list(
  coefficients = as.list(coef(cox)),
  risks = lapply(risks, function(risk) unname(risk[1:20, ])),
  cox = c(scores(Surv(time, any) ~ 1, risks$cox[, 2]), calibration(new$any, risks$cox[, 2])),
  causes = c(scores(Hist(time, status) ~ 1, risks$causes[, 2]), calibration(new$status, risks$causes[, 2]))
), "validation.json", digits = 9, auto_unbox = TRUE)
