library(xml2)
library(jsonlite)

orders <- read_xml("<orders><order amount='3'/><order amount='4'/></orders>")
amounts <- as.numeric(xml_attr(xml_children(orders), "amount"))
cat(toJSON(list(total = sum(amounts))), "\n")
