"""When two numbers count as equal, so that a change of units or origin cannot make or break a tie."""

# The rounding that a value may carry, as a share of its size: that of a few conversions.
ROUNDING = 2.0**-49
# A computed distance or gain may also carry the rounding of larger numbers that have since cancelled.
TIE = 2.0**-33
