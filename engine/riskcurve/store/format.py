"""The fixed names of the file format."""

from enum import StrEnum

FORMAT_VERSION = 1

DONE = "replicates_done"
REASON = "stop_reason"
STATE = "resume_state"
REPLICATE = "replicate"  # the one dimension whose length depends on the number of replicates

MESSAGE = "message"  # an attribute of each variable named FAILED
MESSAGE_BYTES = 512
FAILED = "failed"

# 16 bytes on a 16-byte boundary never straddle a disk sector, so a crash cannot tear a word.
REASON_TYPE = "S16"
ALIGNMENT = 16


class StopReason(StrEnum):
    UNFINISHED = "unfinished"
    REPLICATES = "replicates"
    PRECISION = "precision"
