"""Named pieces of work, run on threads or on Dask, and kept so that a killed sweep resumes."""

from theory.sweeps.csv_table import write_csv
from theory.sweeps.store import JSON, Store
from theory.sweeps.sweep import Sweep

__all__ = ["JSON", "Store", "Sweep", "write_csv"]
