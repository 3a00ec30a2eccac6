"""Evolved networks without recurrent links."""

from evohedra_worker.models.evolved.model import EvolvedNetwork

MODEL = EvolvedNetwork
