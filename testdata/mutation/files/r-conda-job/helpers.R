spread <- function(values) max(values) - min(values)
