slope(x, y) = ([x ones(length(x))] \ y)[1]
