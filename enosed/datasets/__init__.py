"""A dataset: a folder of recordings, and a manifest that labels them."""

from enosed.datasets.adding import Added, Addition, add_recordings
from enosed.datasets.dataset import Dataset, Entry, load_dataset

__all__ = ["Added", "Addition", "Dataset", "Entry", "add_recordings", "load_dataset"]
