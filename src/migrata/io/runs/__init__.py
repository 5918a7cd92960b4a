"""The folder that a command writes: locked while in use, whole or absent, and with the means to repeat it."""

from migrata.io.runs.claims import CHECKPOINT, FINISHED, claim, claim_on, working_file
from migrata.io.runs.folder import RunFolder, run_folder
from migrata.io.runs.records import RECORD, REPORT, SUMMARY, is_synthetic
from migrata.io.runs.resuming import AlreadyFinished, Checkpoint, FinishedRuns, content_key

__all__ = [
    "CHECKPOINT",
    "FINISHED",
    "RECORD",
    "REPORT",
    "SUMMARY",
    "AlreadyFinished",
    "Checkpoint",
    "FinishedRuns",
    "RunFolder",
    "claim",
    "claim_on",
    "content_key",
    "is_synthetic",
    "run_folder",
    "working_file",
]
