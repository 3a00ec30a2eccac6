# ruff: noqa: I001
# The names are grouped by subject, not sorted.

# Arrays, and their passage into and out of messages.
from .arrays import Bools as Bools
from .arrays import Floats as Floats
from .arrays import Ints as Ints
from .arrays import Keys as Keys
from .arrays import distinct_rows as distinct_rows
from .arrays import pack as pack
from .arrays import unpack as unpack
from .ranks import rank_correlation as rank_correlation
from .ranks import standard_ranks as standard_ranks

# The space: points as rows of numbers, its rules, and what it holds.
from .space.batch_rules import stock_uses as stock_uses
from .space.batch_rules import too_many_settings as too_many_settings
from .space.counting import count_polyhedra as count_polyhedra
from .space.diagnosis import never_appearing as never_appearing
from .space.diagnosis import require_feasible as require_feasible
from .space.layout import Space as Space
from .space.layout import space_of as space_of
from .space.points import as_columns as as_columns
from .space.points import decode as decode
from .space.points import encode as encode
from .space.points import encode_columns as encode_columns
from .space.keys import keys as keys
from .space.unused import find_new as find_new
from .space.sampling import sample as sample
from .space.sharing import is_settled as is_settled
from .space.sharing import with_shared_values as with_shared_values
from .space.variants import Variants as Variants
from .space.variants import contexts_of as contexts_of
from .space.variants import require_contexts as require_contexts
from .space.validator import check_rules as check_rules
from .space.violations import violations as violations

# A campaign's results and models, and what can be read from them.
from .analysis.distance import Neighbourhood as Neighbourhood
from .analysis.outlook import outlooks as outlooks
from .analysis.effects import effects as effects
from .analysis.optima import best_predicted as best_predicted
from .analysis.optima import chances_of_limits as chances_of_limits
from .analysis.surface import grid as grid
from .analysis.window import window as window
from .models.fitted import Forecasts as Forecasts
from .models.fitted import chance_between as chance_between
from .models.plates import plate_effects as plate_effects
from .space.validator import allowed as allowed
from .surrogate.robust import RobustSurrogate as RobustSurrogate
from .surrogate.robust import over_variants as over_variants
from .results import Results as Results
from .generation.search import search as search
from .generation.training import packed_models as packed_models
from .generation.global_table import outgrown_soon as outgrown_soon
from .generation.training import train_ahead as train_ahead
from .generation.training import train_models as train_models
from .generation.observations import Observations as Observations
from .surrogate.surrogate import Surrogate as Surrogate
from .surrogate.features import Features as Features

# Clusters.
from .steps.cluster import dendrogram as dendrogram
from .steps.cluster import rows_needed as rows_needed
from .surrogate.distances import cluster_signatures as cluster_signatures
from .surrogate.routing import router as router

# One model on a table of its own.
from .analysis.tables import suitable_architectures as suitable_architectures
from .models.base import Input as Input
from .models.base import TrainingSet as TrainingSet
from .models.choice import fit_to_all as fit_to_all
from .models.fuzzy.model import RuleSystem as RuleSystem

# Running tasks, here or on a farm.
from .transport.broker import BrokerAddress as BrokerAddress
from .transport.celery_app import clear_celery_variables as clear_celery_variables
from .transport.celery_app import make_app as make_app
from .transport.celery_app import make_worker_app as make_worker_app
from .transport.channel import QUEUES as QUEUES
from .transport.channel import TaskChannel as TaskChannel
from .transport.channel import celery_queue as celery_queue
from .transport.channel import version as version
from .transport.local import answer_locally as answer_locally
from .transport.channel import queue_for as queue_for
from .transport.local import execute_locally as execute_locally
from .transport.local import reuse_freed_memory as reuse_freed_memory
from .transport.local import set_up_process as set_up_process
from .transport.logs import configure_logging as configure_logging
from .transport.logs import redact as redact
from .transport.threads import single_threaded as single_threaded
from .transport.tasks import execute as execute
