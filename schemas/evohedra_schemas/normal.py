"""Constants of the normal distribution, for code that must start without scipy."""

Z_95 = 1.96
"""Half of the 95 % interval, in standard deviations."""
IQR_PER_STD = 1.35
"""The interquartile range, in standard deviations."""
STD_PER_MAD = 1.48
"""The standard deviation, in median absolute deviations."""
