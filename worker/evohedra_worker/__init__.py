"""The numerics of Evohedra, as functions of arrays and a random generator.

`__init__.pyi` lists the only names that the orchestrator may use. Each is imported when it is first
needed, so that a command that computes nothing starts without scipy or Celery.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
