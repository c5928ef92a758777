# mgcv's entry in accuracy.py: a smooth for each number, and a random effect for each category.
# Prints the seconds of a fit, and then the test rows' predicted means.
suppressMessages(library(mgcv))
arguments <- commandArgs(TRUE)
rows <- read.csv(arguments[1])
train <- rows$test == 0
terms <- c()
for (name in setdiff(names(rows), c("y", "test"))) {
  x <- rows[[name]]
  if (anyNA(x)) {
    terms <- c(terms, gap <- paste0(name, "gap"))
    rows[[gap]] <- 1 * is.na(x)
    x[is.na(x)] <- mean(x[train], na.rm = TRUE)
  }
  values <- length(unique(x[train]))
  is_category <- endsWith(name, "f")
  rows[[name]] <- if (is_category) factor(x) else x
  if (values > 1) terms <- c(terms,
    if (is_category) sprintf('s(%s, bs = "re")', name)
    else if (values > 3) sprintf('s(%s, bs = "cr", k = %d)', name, min(values, 10))
    else name)
}
fit <- function() system.time(model <<- bam(
  reformulate(terms, "y"), family = arguments[2], data = rows[train, ], discrete = TRUE,
  nthreads = parallel::detectCores(), drop.unused.levels = FALSE
))[["elapsed"]]
seconds <- fit()
if (seconds < as.numeric(arguments[3])) seconds <- median(replicate(as.integer(arguments[4]), fit()))
writeLines(format(c(seconds, predict(model, rows[!train, ], type = "response")), digits = 15))
