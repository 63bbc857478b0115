# Makes effects.csv and effects.json: estimates with their 95% limits, on the scale of the link.
# Run it from this folder.
suppressMessages({
  library(clubSandwich)
  library(sandwich)
  library(survey)
  library(survival)
  library(splines)
  library(jsonlite)
})

set.seed(25)
n <- 600
site <- sort(sample(120, n, replace = TRUE))
d <- data.frame(
  site = site,
  stratum = site %% 4,
  a = round(rnorm(n), 2),
  b = round(runif(n, 1, 4), 2),
  g = sample(c("u", "v", "w"), n, replace = TRUE),
  w = round(runif(n, 0.5, 3), 1)
)
eta <- 0.6 * d$a - 0.3 * d$b + 0.5 * (d$g == "v") + 0.5 * rnorm(120)[site]
d$y <- round(eta + sin(2 * d$b) + rnorm(n) * d$b / 2, 2)
d$event <- rbinom(n, 1, plogis(eta))
d$count <- rnbinom(n, mu = d$w * exp(eta), size = 3)
d$wins <- rbinom(n, 8, plogis(eta))
d$grade <- cut(eta + rlogis(n), c(-Inf, -1.5, 0, 1, Inf), labels = FALSE)
failure <- ceiling(20 * rexp(n, exp(eta)))
lost <- ceiling(20 * rexp(n, 0.4))
d$time <- pmin(failure, lost)
d$died <- as.integer(failure <= lost)
d$rare <- as.integer(1:n %in% c(which(d$event == 1)[1:7], which(d$event == 0)[1]))
write.csv(d, "effects.csv", row.names = FALSE, quote = FALSE)

as_rows <- function(x) setNames(lapply(seq_len(nrow(x)), function(i) unname(unlist(x[i, ]))), rownames(x))
slopes <- function(x) as_rows(x[!grepl("Intercept|\\|", rownames(x)), , drop = FALSE])
cr2 <- function(fit, cluster = 1:n) {
  slopes(as.data.frame(conf_int(fit, "CR2", cluster = cluster))[c("beta", "CI_L", "CI_U")])
}
own <- function(fit) slopes(cbind(coef(fit), confint(fit)))
normal <- function(beta, v) slopes(beta + outer(sqrt(diag(v))[names(beta)], qnorm(c(0.5, 0.025, 0.975))))
tight <- list(epsilon = 1e-14)

curved <- lm(y ~ ns(b, 3) + a, d)
ends <- model.matrix(delete.response(terms(curved)), data.frame(b = quantile(d$b, c(0.25, 0.75)), a = 0))
quartiles <- linear_contrast(curved, vcovCR(curved, 1:n, "CR2"), contrasts = t(ends[2, ] - ends[1, ]))
design <- svydesign(~site, strata = ~stratum, weights = ~w, data = d)
ordered <- MASS::polr(factor(grade) ~ a + b + g, d, Hess = TRUE, control = list(reltol = 1e-15))
classes <- nnet::multinom(g ~ a + y, d, reltol = 1e-15, trace = FALSE)
early <- transform(d, died = died * (time <= 15), time = pmin(time, 15))
sparse <- glm(event ~ a + rare, binomial, d, control = tight)

results <- list(
  rows = cr2(lm(y ~ a * g + log(b), d)),
  clusters_and_weights = cr2(lm(y ~ a + b + g, d, weights = w), site),
  spline = list(b = unname(unlist(as.data.frame(quartiles)[c("Est", "CI_L", "CI_U")]))),
  logistic = cr2(glm(event ~ a + b + g, binomial, d, control = tight)),
  logistic_clusters = cr2(glm(event ~ a + b + g, binomial, d, control = tight), site),
  poisson = cr2(glm(count ~ a + b + g + offset(log(w)), poisson, d, control = tight)),
  binomial = cr2(glm(cbind(wins, 8 - wins) ~ a + b + g, binomial, d, control = tight)),
  survey = own(svyglm(y ~ a + b + g, design)),
  survey_logistic = own(svyglm(event ~ a + b + g, design, family = quasibinomial, control = tight)),
  survey_cox = own(svycoxph(Surv(time, died) ~ a + b + g, design)),
  cox = own(coxph(Surv(time, died) ~ a + b + g, d, robust = TRUE)),
  cox_clusters = own(coxph(Surv(time, died) ~ a + b + g, d, cluster = site)),
  cox_horizon = own(coxph(Surv(time, died) ~ a + b + g, early, robust = TRUE)),
  ordinal = normal(coef(ordered), sandwich(ordered)),
  multinomial = normal(setNames(c(t(coef(classes))), colnames(vcov(classes))), vcov(classes)),
  profile = list(rare = unname(c(coef(sparse)["rare"], suppressMessages(confint(sparse, "rare"))))),
  profile_tests = unlist(anova(update(sparse, . ~ a), sparse, test = "Rao")[2, c("Deviance", "Rao")]),
  joint_logistic = Wald_test(
    glm(event ~ a + b + g, binomial, d, control = tight), constrain_zero(c("gv", "gw")), "CR2",
    cluster = 1:n, test = "HTZ"
  )$p_val
)
write_json(results, "effects.json", digits = 9, auto_unbox = TRUE)
