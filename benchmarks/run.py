"""python benchmarks/run.py [SECTION ...]: prints the tables of docs/benchmarks.md. Linux only."""

import argparse
import contextlib
import os
import tempfile
from pathlib import Path

import generation
import storage

SECTIONS = {
    "peers": generation.peers,
    "limits": generation.limits,
    "scale": generation.scale,
    "history": storage.history,
    "commands": storage.commands,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
parser.add_argument("--study", type=lambda path: Path(path).absolute(), help="the study's profiles folder")
options = parser.parse_args()

with tempfile.TemporaryDirectory() as home:
    os.environ["PREFECT_HOME"] = home
    os.environ.pop("PREFECT_API_URL", None)
    from persona_audit.flows.server import prefect_server

    with prefect_server(ui_port=0) as wait:
        options.server = {"PREFECT_API_URL": f"{wait()}/api"}
        for name in options.sections or SECTIONS:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                SECTIONS[name](options)
