# Writes type_two.json. Run it in this folder: Rscript type_two.R
suppressMessages({library(car); library(sandwich); library(splines)})

tables <- list(penguins = read.csv("../../../examples/penguins.csv", stringsAsFactors = TRUE),
               anes = read.csv("anes96.csv"))
spline <- ns
exact <- glm.control(epsilon = 1e-13, maxit = 100)

answer <- function(table, formula, family = NULL, errors = NULL, test = "Wald") {
  data <- tables[[table]]
  model <- as.formula(formula)
  fit <- if (is.null(family)) lm(model, data) else suppressWarnings(glm(model, family, data, control = exact))
  found <- suppressWarnings(suppressMessages(
    if (!is.null(errors)) Anova(fit, vcov. = vcovHC(fit, toupper(errors)))
    else if (is.null(family)) Anova(fit) else Anova(fit, test.statistic = test)))
  found <- found[rownames(found) != "Residuals", ]
  statistic <- intersect(c("F value", "F", "Chisq", "LR Chisq"), names(found))
  list(table = table, formula = formula, errors = errors, test = test, aic = AIC(fit),
       overall = fit$null.deviance - fit$deviance, terms = rownames(found),
       statistic = found[[statistic]], df = found$Df, p_value = found[[ncol(found)]])
}

answers <- list(
  answer("penguins", "body_mass_g ~ species * sex + bill_depth_mm"),
  answer("penguins", "body_mass_g ~ species * sex * flipper_length_mm"),
  answer("penguins", "body_mass_g ~ bill_length_mm * bill_depth_mm + island * year"),
  answer("penguins", "log(body_mass_g) ~ species * spline(bill_length_mm, 2) + factor(year) * island"),
  answer("penguins", "body_mass_g ~ species * sex + species * bill_depth_mm", errors = "hc3"),
  answer("anes", "vote ~ selfLR * log(income) + factor(educ) + age", binomial),
  # Everyone in some of these cells voted alike, so their rows are separated.
  answer("anes", "vote ~ factor(selfLR) * I(educ > 5) + age", binomial, test = "LR")
)
lines <- vapply(answers, jsonlite::toJSON, "", digits = I(12), auto_unbox = TRUE, null = "null")
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "type_two.json")
