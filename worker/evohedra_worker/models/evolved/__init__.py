"""Networks whose architectures come from self-configuring genetic programming."""

from evohedra_worker.models.evolved.model import EvolvedNetwork

MODEL = EvolvedNetwork
