# Writes dependent.json from dependent.csv, a synthetic panel: Rscript dependent.R
library(survival)
library(clubSandwich)
d <- read.csv("dependent.csv")
slopes <- function(fit) unname(coef(fit)[c("x", "z")])
errors <- function(covariance) unname(sqrt(diag(as.matrix(covariance)))[c("x", "z")])
one_way <- lm(y ~ x + z + factor(unit), d)
cox <- coxph(Surv(t, died) ~ x + z + strata(site), d)
by_site <- coxph(Surv(t, died) ~ x + z + strata(site), d, weights = w, cluster = unit)
figures <- list(
  cr2 = errors(vcovCR(one_way, d$unit, "CR2")),
  cr2_df = coef_test(one_way, "CR2", cluster = d$unit)$df_Satt[2:3],
  cox = slopes(cox),
  cox_weighted = slopes(by_site),
  cox_weighted_errors = unname(sqrt(diag(vcov(by_site)))),
  cox_two = slopes(coxph(Surv(t, died) ~ x + z + strata(site, period), d))
)
trained <- coxph(Surv(t, died) ~ x + z + strata(site), d, subset = period %% 2 == 0)
held <- transform(d[d$period %% 2 == 1, ], t = 5)
figures$risks <- head(1 - exp(-predict(trained, held, type = "expected")), 20)
writeLines(jsonlite::toJSON(figures, digits = 12, pretty = TRUE), "dependent.json")
