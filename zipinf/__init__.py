"""Which model predicts better, which variables matter, and for whom is the mean low?"""

from zipinf import datasets
from zipinf.association.call import importance
from zipinf.association.report import ImportanceResult
from zipinf.comparison.compare.call import compare
from zipinf.comparison.compare.report import CompareResult
from zipinf.comparison.zipper.call import zipper
from zipinf.comparison.zipper.given import zipper_from_predictions
from zipinf.comparison.zipper.report import ZipperResult
from zipinf.errors import ZipinfError, ZipinfWarning
from zipinf.extremum.bound.call import fmax, fmax_from_scores, fmin, fmin_from_scores
from zipinf.extremum.bound.report import BoundResult
from zipinf.extremum.subgroup.call import subgroup
from zipinf.extremum.subgroup.report import SubgroupResult
from zipinf.learners.plugins.statsmodels import Statsmodels
from zipinf.modelling.call import fit
from zipinf.modelling.report import FittedModel
from zipinf.planning.power.call import power, sample_size
from zipinf.planning.power.report import PowerResult
from zipinf.planning.simulation.call import simulate
from zipinf.planning.simulation.report import SimulationResult
from zipinf.report.combined.call import table
from zipinf.report.combined.report import Combined
from zipinf.report.model import Math
from zipinf.report.result import Result
from zipinf.stored import format as _format
from zipinf.stored import release_0_1 as _release_0_1
from zipinf.stored import release_0_2 as _release_0_2

_format.register()
_release_0_1.register()
_release_0_2.register()

__version__ = "0.3.0"

__all__ = [
    "BoundResult",
    "Combined",
    "CompareResult",
    "FittedModel",
    "ImportanceResult",
    "Math",
    "PowerResult",
    "Result",
    "SimulationResult",
    "Statsmodels",
    "SubgroupResult",
    "ZipinfError",
    "ZipinfWarning",
    "ZipperResult",
    "compare",
    "datasets",
    "fit",
    "fmax",
    "fmax_from_scores",
    "fmin",
    "fmin_from_scores",
    "importance",
    "power",
    "sample_size",
    "simulate",
    "subgroup",
    "table",
    "zipper",
    "zipper_from_predictions",
]
