"""One model of all results, for campaigns with more than an exact Gaussian process can hold.

Three learners whose time is linear in the rows are blended: a sparse Gaussian process for smooth
effects, boosted trees for steps, and a network for what many inputs do together.
"""
