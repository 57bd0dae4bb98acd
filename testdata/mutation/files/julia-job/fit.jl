using Dates, LinearAlgebra
using Printf: @printf
import LibGit2

include("model.jl")

@printf("%s %.3f %s\n", Date(2020, 1, 2), slope([1.0, 2.0, 3.0], [2.0, 4.1, 5.9]), big(2)^70)
