#!/usr/bin/env python3
"""Copies into a crate's rustdoc JSON the items that it re-exports from other crates.

cargo-semver-checks reads one crate at a time, so it takes a type that has moved to another crate for a type that is
gone. Usage: inline_reexports.py CRATE.json OTHER.json...
"""

import json
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# The keys under which rustdoc gives the ids of items.
ID_KEYS = {"id", "items", "impls", "implementations", "variants", "fields", "tuple", "links"}


def shifted(value: Any, by: int, is_id: bool = False) -> Any:
    if isinstance(value, list):
        return [shifted(item, by, is_id) for item in value]
    if isinstance(value, dict):
        return {key: shifted({} if key == "links" else item, by, key in ID_KEYS) for key, item in value.items()}
    return value + by if is_id and type(value) is int else value


def inline(crate: Json, other: Json) -> None:
    ids = {tuple(entry["path"]): int(id_) for id_, entry in other["paths"].items() if entry["crate_id"] == 0}
    moved = []
    for item in crate["index"].values():
        if (use := item["inner"].get("use")) and (target := crate["paths"].get(str(use["id"]))):
            if target["crate_id"] != 0 and tuple(target["path"]) in ids:
                moved.append((use, ids[tuple(target["path"])]))
    if not moved:
        return
    id_shift = 1 + max(map(int, [*crate["index"], *crate["paths"]]))
    crate_shift = max(map(int, crate["external_crates"]))
    for number, external in other["external_crates"].items():
        crate["external_crates"][str(int(number) + crate_shift)] = external
    for table in ("index", "paths"):
        for id_, entry in other[table].items():
            copy = shifted(entry, id_shift)
            copy["crate_id"] += crate_shift if copy["crate_id"] else 0
            crate[table][str(int(id_) + id_shift)] = copy
    for use, id_ in moved:
        use["id"] = id_ + id_shift


def main() -> None:
    path, *others = map(Path, sys.argv[1:])
    crate = json.loads(path.read_text())
    for other in others:
        inline(crate, json.loads(other.read_text()))
    path.write_text(json.dumps(crate))


if __name__ == "__main__":
    main()
