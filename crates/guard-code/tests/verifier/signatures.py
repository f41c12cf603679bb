"""Prints each function of the description on standard input that takes a call which CPython's own signature refuses."""

import ast
import importlib
import inspect
import json
import re
import sys
from typing import Any

# Python 3.11 cannot read these.
TYPE_PARAMETERS = re.compile(r"((?:def|class) \w+)\[[^\]]*\]")


def is_refused(described: ast.FunctionDef, real: Any, skipped: int) -> bool:
    try:
        signature = inspect.signature(real)
    except (TypeError, ValueError):
        return False
    given = described.args
    places = [it.arg for it in given.posonlyargs + given.args][skipped:]
    fixed = max(len(given.posonlyargs) - skipped, 0)
    receiver = [None] * (skipped and not (inspect.ismethod(real) or inspect.isbuiltin(real)))
    try:
        for count in range(fixed, len(places) + 1):
            keywords = places[count:] + [it.arg for it in given.kwonlyargs]
            signature.bind(*receiver, *places[:count], **dict.fromkeys(keywords))
    except TypeError:
        return True
    return False


for section in json.load(sys.stdin).split("\n# module ")[1:]:
    name, text = section.split("\n", 1)
    if name.split(".")[0] not in sys.stdlib_module_names:
        continue
    module = importlib.import_module(name)
    for node in ast.parse(TYPE_PARAMETERS.sub(r"\1", text)).body:
        is_class = isinstance(node, ast.ClassDef)
        owner = getattr(module, node.name, None) if isinstance(node, ast.ClassDef) else module
        for it in node.body if isinstance(node, ast.ClassDef) else [node]:
            if not isinstance(it, ast.FunctionDef) or it.name.startswith("__"):
                continue
            if is_refused(it, getattr(owner, it.name, None), is_class):
                print(json.dumps(f"{name}: {ast.unparse(it.args)} of {it.name}"))
