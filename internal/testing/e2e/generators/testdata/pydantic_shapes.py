"""Prints a schema, a good record and a bad record for each of pydantic's usual types."""

import json
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum, IntEnum
from ipaddress import IPv4Address, IPv4Network, IPv6Address
from pathlib import Path
from re import Pattern
from typing import Annotated, Any, Literal, NamedTuple, Optional, Union
from uuid import UUID

import pydantic as p


class Colour(str, Enum):
    red = "red"
    blue = "blue"


class Level(IntEnum):
    low = 1
    high = 2


class Cat(p.BaseModel):
    kind: Literal["cat"]
    lives: int = 9


class Dog(p.BaseModel):
    model_config = p.ConfigDict(extra="forbid")
    kind: Literal["dog"]


class Tree(p.BaseModel):
    name: str
    children: list["Tree"] = []


class Point(NamedTuple):
    x: int
    y: int


ID = "3f2b8c1e-4a5d-4e6f-8a7b-9c0d1e2f3a4b"
NAIVE = datetime(2026, 1, 2, 3, 4, 5, 678)

# Each entry has a type, a good value, a bad value, and the format to relax if there is one.
TYPES = {
    "str": (p.constr(min_length=2, pattern=r"^\w+$"), "ab", "a b"),
    "int": (p.conint(gt=0, multiple_of=5), 10, 7),
    "float": (p.confloat(ge=0, lt=1), 1e-7, 1),
    "bool": (bool, True, "maybe"),
    "bytes": (bytes, b"abc", 1),
    "base64": (p.Base64Str, "YWJj", 1),
    "decimal": (Decimal, Decimal("9.99"), "."),
    "money": (p.condecimal(max_digits=6, decimal_places=2), Decimal("-1234.50"), "-"),
    "uuid": (UUID, ID, "1"),
    "uuid4": (p.UUID4, ID, 1),
    "date": (date, date(2026, 1, 2), "2026-02-30"),
    "aware datetime": (p.AwareDatetime, NAIVE.replace(tzinfo=timezone.utc), "2026-01-02T03:04:05"),
    "naive datetime": (datetime, NAIVE, "today", "date-time"),
    "optional naive datetime": (Optional[datetime], NAIVE, "today", "date-time"),
    "time": (time, time(9, 30), "25:00:00", "time"),
    "timedelta": (timedelta, timedelta(hours=1), "long"),
    "fractional timedelta": (timedelta, timedelta(seconds=1.5), "long", "duration"),
    "negative timedelta": (timedelta, -timedelta(days=400, seconds=1), "long", "duration"),
    "url": (p.HttpUrl, "https://a.example/b?c=é", "no url"),
    "dsn": (p.PostgresDsn, "postgres://a.example:5432/b", 1),
    "ipv4": (IPv4Address, "192.0.2.1", "192.0.2"),
    "ipv6": (IPv6Address, "2001:db8::1", "2001:db8"),
    "network": (IPv4Network, "192.0.2.0/24", []),
    "any address": (p.IPvAnyAddress, "192.0.2.1", []),
    "path": (Path, "/a/b", 1),
    "regex": (Pattern, "^(?!a)", "("),
    "secret": (p.SecretStr, "abc", 1),
    "enum": (Colour, "red", "green"),
    "int enum": (Level, 2, 3),
    "literal": (Literal["a", 1, None], None, "b"),
    "optional": (Optional[int], None, "a"),
    "union": (Union[int, str], "a", []),
    "list": (p.conlist(int, min_length=1), [1], []),
    "set": (set[int], {1, 2}, ["a"]),
    "tuple": (tuple[int, str], (1, "a"), ["a", 1]),
    "named tuple": (Point, (1, 2), [1]),
    "dict": (dict[str, float], {"a": 1.5}, {"a": "b"}),
    "dict of any": (dict[str, Any], {"a": [None]}, []),
    "dict by enum": (dict[Colour, int], {"red": 1}, {"green": 1}),
    "dict by uuid": (dict[UUID, int], {ID: 1}, {"a": 1}),
    "closed model": (Dog, {"kind": "dog"}, {"kind": "dog", "a": 1}),
    "tagged union": (Annotated[Union[Cat, Dog], p.Field(discriminator="kind")], {"kind": "cat"}, {"kind": "cow"}),
    "recursive model": (Tree, {"name": "a", "children": [{"name": "b"}]}, {"name": "a", "children": [{}]}),
}

shapes = []
for name, (annotation, good, bad, *relax) in TYPES.items():
    model = p.create_model("Record", value=(annotation, ...))
    try:
        model.model_validate_json(json.dumps({"value": bad}))
    except p.ValidationError:
        pass
    else:
        raise SystemExit(f"{name}: pydantic accepts the bad value")
    for mode in ("validation", "serialization"):
        shapes.append({
            "name": f"{name} for {mode}",
            "schema": model.model_json_schema(mode=mode),
            "good": json.loads(model(value=good).model_dump_json()),
            "bad": {"value": bad},
            "relax": "".join(relax),
        })
print(json.dumps(shapes))
