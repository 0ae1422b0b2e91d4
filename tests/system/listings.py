"""Files of ads for the commands to read, and their tables with the spacing taken out."""

import json
import re


def ads(*records, separator="\n"):
    return separator.join("".join(f"{name} = {json.dumps(value)}\n" for name, value in r.items()) for r in records)


def job(cluster, proc=0, **more):
    usual = {"Owner": "ana", "JobStatus": 1, "QDate": 0, "Cmd": "/bin/fit", "JobPrio": 0, "ImageSize": 1024}
    return {"ClusterId": cluster, "ProcId": proc, **usual, **more}


def squeezed(lines):
    return [" ".join(re.sub(r"\d+/\d+ +\d+:\d+", "WHEN", line).split()) for line in lines if line.strip()]


def rows(place, *command):
    return [line for line in squeezed(place.lines(*command)) if not line.startswith(("--", "Total"))][1:]
