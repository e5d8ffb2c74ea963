# SPDX-License-Identifier: MIT
"""Finds the scenarios, and reads what the guest made of them."""

import ast
import json

import jsonschema
from common import LAB_DIR, SOURCE_DIR, LabError
from machines import DEFAULT_MACHINE, MACHINES


def scenario_files():
    files = sorted((LAB_DIR / "scenarios").glob("test_*.py"))
    return {file.stem.removeprefix("test_"): file for file in files}


def machines_of(file):
    """The file's MACHINES. It is not imported, since it is meant to run in the guest alone."""
    machines = [DEFAULT_MACHINE]
    for node in ast.parse(file.read_bytes(), file).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "MACHINES":
            machines = ast.literal_eval(node.value)
    if not machines or not set(machines) <= set(MACHINES):
        raise LabError(f"{file}: MACHINES must list some of {list(MACHINES)}")
    return machines


def plan(names):
    """Maps each machine that must boot to its unittest names. A name may be NAME.Class.test."""
    files = scenario_files()
    boots = {machine: [] for machine in MACHINES}
    for name in names:
        for machine in machines_of(files[name.partition(".")[0]]):
            boots[machine].append(f"test_{name}")
    return {machine: tests for machine, tests in boots.items() if tests}


def read_outcomes(exchange):
    """Maps each test to its outcome. The reports that it saw are held to the schema here."""
    schema = json.loads((SOURCE_DIR / "share/report.schema.json").read_bytes())
    validator = jsonschema.Draft7Validator(schema)
    journal = exchange / "journal"
    outcomes = {}
    for line in journal.read_bytes().split(b"\n")[:-1] if journal.exists() else []:
        entry = json.loads(line)
        errors = [error for report in entry["reports"] for error in validator.iter_errors(report)]
        for error in errors:
            print(f"{entry['test']}: {list(error.path)} breaks the schema: {error.message}")
        if outcomes.get(entry["test"]) != "failed":
            outcomes[entry["test"]] = "failed" if errors else entry["outcome"]
    return outcomes
