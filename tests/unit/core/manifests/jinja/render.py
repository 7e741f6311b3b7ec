"""Renders templates with Jinja2 itself: a JSON job on stdin, and a list of results on stdout."""

import copy
import json
import sys
import warnings
from collections.abc import Iterator, MappingView

import jinja2


def listed(value):
    """As in Ansible, what Python would print as `<generator …>` or `range(…)` prints as a list."""
    return list(value) if isinstance(value, (Iterator, MappingView, range)) else value


def render(source):
    environment.globals["values"] = copy.deepcopy(job["values"])
    environment.cache.clear()
    try:
        return {"text": environment.from_string(source).render()}
    except Exception as error:
        return {"error": repr(error)}


warnings.simplefilter("ignore")
job = json.load(sys.stdin)
environment = jinja2.Environment(
    variable_start_string="{${",
    variable_end_string="}$}",
    undefined=jinja2.StrictUndefined,
    finalize=listed,
    loader=jinja2.DictLoader(job["files"]),
)
json.dump([render(source) for source in job["templates"]], sys.stdout)
