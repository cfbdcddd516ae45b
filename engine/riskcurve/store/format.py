"""The fixed names of the file format."""

from enum import StrEnum

FORMAT_VERSION = 1

DONE = "replicates_done"
REASON = "stop_reason"
REASON_WORDS = "stop_reason_words"
STATE = "resume_state"
REPLICATE = "replicate"  # the one dimension whose length depends on the number of replicates

MESSAGE = "message"  # an attribute of each variable named FAILED
MESSAGE_BYTES = 512
FAILED = "failed"

REFERENCE_BYTES = 16  # of a string in a dataset; datasets are aligned to it


class StopReason(StrEnum):
    UNFINISHED = "unfinished"
    REPLICATES = "replicates"
    PRECISION = "precision"
