# Makes robust.csv and robust.json: clubSandwich's tests on a small simulated table.
# Run it from this folder.
library(clubSandwich)
library(sandwich)

set.seed(1)
n <- 90
site <- sort(sample(14, n, replace = TRUE, prob = 1:14 + 4))
d <- data.frame(
  site = site,
  a = round(rnorm(n), 3),
  b = round(rexp(n), 3),
  s = round(rnorm(14)[site], 3),
  g = sample(c("u", "v", "w"), n, replace = TRUE),
  w = round(rlnorm(n, 0, 0.6), 3)
)
d$y <- round(0.4 * d$a + 0.5 * (d$g == "v") + rnorm(14)[site] + rnorm(n) * (0.5 + d$b), 3)
d$flag <- as.integer(1:n %% 6 == 0)
d$event <- rbinom(n, 1, plogis(1.2 * d$a - 0.5 * d$b + 3 * d$flag - 2.5))
write.csv(d, "robust.csv", row.names = FALSE)

terms <- list(a = "a", b = "b", s = "s", g = c("gv", "gw"))
each_term <- function(fit, cluster) {
  v <- vcovCR(fit, cluster = cluster, type = "CR2")
  sapply(terms, function(names) Wald_test(fit, constrain_zero(names), v, test = "HTZ")$p_val)
}
plain <- lm(y ~ a + b + s + g, d)
weighted <- lm(y ~ a + b + s + g, d, weights = w)
within <- lm(y ~ a + b + factor(site), d)
stopifnot(all.equal(c(vcovCR(plain, 1:n, "CR2")), c(vcovHC(plain, "HC2"))))

results <- list(
  rows = each_term(plain, 1:n),
  clusters = each_term(plain, d$site),
  weights = each_term(weighted, 1:n),
  both = each_term(weighted, d$site),
  within = c(a = coef_test(within, vcovCR(within, d$site, "CR2"), coefs = "a")$p_Satt)
)
entries <- sapply(results, function(p) paste0('"', names(p), '": ', signif(p, 10), collapse = ", "))
writeLines(c("{", paste0('  "', names(results), '": {', entries, "}", collapse = ",\n"), "}"), "robust.json")
