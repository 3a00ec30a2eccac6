"""Evolved networks with recurrent links."""

from evohedra_worker.models.evolved.model import EvolvedNetwork

MODEL = EvolvedNetwork
