"""The families `evolved-net` and `evolved-rnn`: networks designed by genetic programming.

- `trees` has the genotype, a tree, with its crossover and mutation.
- `decoding` turns a tree into a `network`.
- `weights` trains that network, whose validation error is then the tree's fitness.
- `search` evolves the trees, and learns which of its operators work best.
- `model` presents the result as a model family, and `drawing` as a picture.
"""

from evohedra_worker.models.evolved.model import EvolvedNetwork

MODEL = EvolvedNetwork
