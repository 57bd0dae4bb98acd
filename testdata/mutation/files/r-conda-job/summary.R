suppressPackageStartupMessages({
  library(dplyr)
  library(data.table)
})
source("helpers.R")

orders <- data.table(item = c("kettle", "mug", "kettle"), amount = c(3, 4, 8))
totals <- orders |> group_by(item) |> summarise(total = sum(amount))
cat(yaml::as.yaml(as.list(totals)), spread(orders$amount), median(orders$amount), "\n")
