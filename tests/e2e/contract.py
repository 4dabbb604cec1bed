# SPDX-License-Identifier: GPL-3.0-or-later
"""Checks the emulator's record of exchanges against Google's discovery documents."""

import functools
import json
import re
from urllib.parse import parse_qsl, urlsplit

DOCUMENTS = ("compute.v1.json", "tpu.v2alpha1.json")

# Paths that are no part of these APIs: where tokens come from.
ELSEWHERE = re.compile(r"/computeMetadata/.*|/token")

# Real methods that the reference copy of the documents leaves out. Of these, slurmcald calls only
# the get of a region and of a regional template.
TRIMMED = re.compile(r"""
    GET\ /compute/v1/projects/[^/]+(
        /(regions|zones)(/[^/]+)? | /global/(images/[^/]+|instanceTemplates)
        | /aggregated/(instances|reservations) | /zones/[^/]+/autoscalers)?
    | \w+\ /compute/v1/projects/[^/]+/regions/[^/]+/instanceTemplates(/[^/]+)?
    | POST\ /compute/v1/projects/[^/]+/zones/[^/]+/instances/[^/]+/stop""", re.VERBOSE)

TYPES = {"object": dict, "array": list, "string": str, "boolean": bool, "integer": int,
         "number": (int, float), "any": object}
FORMATS = {"int64": r"-?\d{1,19}", "uint64": r"\d{1,20}", "google-duration": r"\d+(\.\d+)?s",
           "google-datetime": r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)"}
QUERY_TYPES = {"boolean": "(?i)true|false", "integer": r"\d+"}

# The discovery documents do not describe errors.
TEXT = {"type": "string"}
ERROR = {"type": "object", "properties": {"error": {"type": "object", "properties": {
    "code": {"type": "integer"}, "message": TEXT, "status": TEXT, "details": {"type": "any"},
    "errors": {"type": "array", "items": {"type": "object", "additionalProperties": TEXT}}}}}}


def methods_of(resource):
    yield from resource.get("methods", {}).values()
    for child in resource.get("resources", {}).values():
        yield from methods_of(child)


class Api:
    """One discovery document. Each check yields what it finds wrong."""

    def __init__(self, file):
        self.document = json.loads(file.read_text())
        self.routes = [(self.route(method), method) for method in methods_of(self.document)]

    def route(self, method):
        def segment(match):
            pattern = method["parameters"].get(match[1], {}).get("pattern", "[^/]+")
            return f"(?:{pattern})" if match[1] != "project" else "[^/]+"

        path = re.sub(r"\{(\w+)\}", segment, method["flatPath"])
        return re.compile(f"{method['httpMethod']} /{self.document['servicePath']}{path}")

    def find(self, call):
        return next((method for route, method in self.routes if route.fullmatch(call)), None)

    def resolve(self, schema):
        return self.document["schemas"][schema["$ref"]] if "$ref" in schema else schema

    def member(self, schema, name):
        return schema.get("properties", {}).get(name, schema.get("additionalProperties"))

    def check_value(self, value, schema, where, novel=False):
        schema = self.resolve(schema)
        kind = schema["type"]
        if not isinstance(value, TYPES[kind]) or (kind == "integer" and isinstance(value, bool)):
            yield f"{where} is {value!r}, not of type {kind}"
        elif kind == "object":
            for name, member in value.items():
                if known := self.member(schema, name):
                    yield from self.check_value(member, known, f"{where}.{name}", novel)
                elif not novel:
                    yield f"{where}.{name} is not a field"
        elif kind == "array":
            for index, item in enumerate(value):
                yield from self.check_value(item, schema["items"], f"{where}[{index}]", novel)
        elif kind == "string":
            yield from self.check_text(value, schema, where, novel)

    def check_text(self, text, schema, where, novel=False):
        pattern = (FORMATS.get(schema.get("format")) or QUERY_TYPES.get(schema["type"])
                   or schema.get("pattern"))
        if pattern and not re.fullmatch(pattern, text):
            yield f"{where} is {text!r}, which does not match {pattern}"
        if text not in schema.get("enum", [text]) and not novel:
            yield f"{where} is {text!r}, which is not in its enum"

    def check_mask(self, mask, schema):
        """Follows a mask such as a,b(c,d/e) through the schema of the reply."""
        scopes = [current := schema]
        for token in re.findall(r"[^,()/.]+|[,()]", mask):
            if token == "(":
                scopes.append(current)
            elif token == ")":
                scopes.pop()
            elif token == ",":
                current = scopes[-1]
            else:
                parent = self.resolve(current)
                current = self.member(self.resolve(parent.get("items", parent)), token)
                if not current:
                    yield f"the mask names {token}, which is not a field"
                    return

    def check_request(self, method, query, body):
        known = {**self.document["parameters"], **method["parameters"]}
        for name, value in parse_qsl(query, keep_blank_values=True):
            if known.get(name, {}).get("location") != "query":
                yield f"{name} is not a parameter"
            elif name == "fields":
                yield from self.check_mask(value, method["response"])
            else:
                yield from self.check_text(value, known[name], name)
        if "request" in method:
            yield from self.check_value(body, method["request"], "request")
        elif body:
            yield "this method takes no body"

    def check_reply(self, method, exchange, novel):
        # A fault can spoil a reply on purpose.
        if exchange["delivered"] and isinstance(exchange["response"], dict):
            schema = method["response"] if exchange["status"] == 200 else ERROR
            yield from self.check_value(exchange["response"], schema, "reply", novel)


@functools.cache
def load(reference):
    return [Api(reference / "discovery" / name) for name in DOCUMENTS]


def check_exchange(apis, exchange, novel):
    url = urlsplit(exchange["path"])
    call = f"{exchange['method']} {url.path}"
    for api in apis:
        if method := api.find(call):
            problems = [*api.check_request(method, url.query, exchange["request"]),
                        *api.check_reply(method, exchange, novel)]
            return [f"{method['id']}: {problem}" for problem in problems]
    return [] if ELSEWHERE.fullmatch(url.path) or TRIMMED.fullmatch(call) else [
        f"{call} is not a method"]


def breaches(reference, exchanges, novel=False):
    """All that the schemas forbid. With novel, replies may hold fields and values they lack."""
    apis = load(reference)
    return sorted({problem for exchange in exchanges
                   for problem in check_exchange(apis, exchange, novel)})
