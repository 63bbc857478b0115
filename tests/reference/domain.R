# Writes domain.json: survey's figures for outcomes.csv, once some rows are left out of the design.
library(survey)
library(jsonlite)

d <- read.csv("outcomes.csv")
d$gain <- (d$y - d$second)^2 - (d$y - d$first)^2
# Stratum 1 keeps one cluster, and stratum 2 loses one.
d$kept <- !(d$stratum == 1 & d$psu > 1) & !(d$stratum == 2 & d$psu == 2)

figures <- function(design) {
  domain <- subset(design, kept)
  mean <- svymean(~gain, domain)
  list(gain = unname(coef(mean)), se = c(SE(mean)), df = degf(domain))
}

reference <- list(
  version = format(packageVersion("survey")),
  rows = figures(svydesign(~1, strata = ~stratum, probs = ~1, data = d)),
  clusters = figures(svydesign(~psu, strata = ~stratum, weights = ~w, data = d, nest = TRUE))
)
write_json(reference, "domain.json", auto_unbox = TRUE, digits = 10, pretty = TRUE)
