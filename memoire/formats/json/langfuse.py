"""Read Langfuse's traces: each generation is one request and its response."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from memoire.formats.json import bodies
from memoire.formats.json.branches import moment
from memoire.formats.json.chains import Exchange
from memoire.formats.json.usage import call_in
from memoire.shapes.base import as_text
from memoire.shapes.fields import Fields, fields, items, string


def observations_in(document: Fields) -> list[Fields]:
    """Those of a trace, of a page of the API, or the one that this is."""
    trace = fields(document.get("trace")) or document
    listed = document.get("observations") or trace.get("observations") or document.get("data")
    title = {"title": trace.get("name") if listed else document.get("tracename")}
    found = [fields(each) for each in items(listed)] or [document]
    return [each | title for each in found if {"traceid", "starttime", "type"} <= each.keys()]


def exchanges_in(observations: list[Fields]) -> Iterator[Exchange]:
    traces = defaultdict(list)
    for each in sorted(observations, key=lambda each: moment(each["starttime"])):
        traces[str(each["traceid"])].append(each)
    for name, trace in traces.items():
        generations = {str(x.get("id")): x for x in trace if _is(x, "generation")}
        wrappers = {string(x.get("parentobservationid")) for x in generations.values()}
        wrappers &= generations.keys()
        results: list[Fields] = []
        unused = set(wrappers)
        for each in trace:
            if _is(each, "tool"):
                output = _output_of(bodies.parsed(each.get("output")))
                results.append({"role": "tool", "name": each.get("name"), "content": output})
            elif _is(each, "generation") and str(each.get("id")) not in wrappers:
                # Two tracers may each record a call, one around the other. Langfuse bills both.
                around, inner = [], each
                while (parent := string(inner.get("parentobservationid"))) in unused:
                    unused.remove(parent)
                    around.append(inner := generations[parent])
                output = next(filter(None, (x.get("output") for x in (each, *around))), None)
                asides = [call for outer in around if (call := call_in(outer)[0])]
                request, response = bodies.parsed(each.get("input")), bodies.parsed(output)
                yield Exchange(request, response, each, name, results, asides)
                results = []


def _is(observation: Fields, kind: str) -> bool:
    return string(observation["type"]).lower() == kind


def _output_of(result: Any) -> Any:
    return items(fields(result).get("content")) or as_text(result)
