"""Event logs, as one string of letters for each job."""

import collections
import re

LETTERS = {0: "S", 1: "x", 4: "v", 5: "T", 6: "", 7: "e", 12: "h", 13: "r", 21: "f"}
TRANSFERS = {"Started transferring input": "i", "Finished transferring input": "I",
             "Started transferring output": "o", "Finished transferring output": "O"}
HEADING = re.compile(r"(\d{3}) \((\d+)\.(\d+)\.000\) \d{4}-\d\d-\d\d \d\d:\d\d:\d\d (.*)")

# An attempt that executed ends in an eviction or an exception. One that did not may end in silence.
ORDER = re.compile("S(iI?|x(oO?)?[ve]|[ef]|hr)*(iIxoO|x)T")


def read(log):
    """Returns the stories by (cluster, proc), and the pieces of the log that are not one whole event."""
    stories, damaged = collections.defaultdict(str), []
    *events, rest = log.split("\n...\n")
    for event in events:
        heading = HEADING.match(event)
        if not heading or HEADING.search(event, 1):
            damaged.append(event)
            continue
        number, cluster, proc, title = heading.groups()
        letter = TRANSFERS.get(title.removesuffix(" files")) or LETTERS.get(int(number), "?")
        stories[int(cluster), int(proc)] += letter
    return stories, damaged + ([rest] if rest else [])
