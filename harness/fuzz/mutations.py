"""Seeded mutations of text, binary files, zip archives and model headers."""

import io
import json
import re
import struct
import zipfile
from random import Random
from typing import Any

import numpy as np

_TEXT_TOKENS = (
    *("", " ", "0", "-1", "1e308", "-1e308", "1e-320", "nan", "inf", "9" * 25, "4e9", "0.000001"),
    *("[]", "{}", "null", "true", '"', ",", ";", "\0", "é", "[" * 3000, "*a", "&a [*a]", "!!int x"),
    *("ball", "goal", "own_goal", "self", "obstacle", "2020-13-45", "a" * 70_000, "100000"),
    *("\\ud800", "\\u0000", "\\n"),
)
_BINARY_NUMBERS = (
    *(struct.pack("<I", n) for n in (0, 1, 2**31 - 1, 2**31, 2**32 - 1)),
    *(struct.pack("<Q", n) for n in (0, 2**40, 2**63 - 1, 2**64 - 1)),
    *(struct.pack("<d", x) for x in (float("nan"), float("inf"), 1e308, -1.0, 9e5, 1e-320)),
)
_JSON_NUMBERS = (0, -1, 1, 7, 999, -999, 10**5, 10**25, 10**400, 1e308, -1e308, 1e-320, 1e-6, None)
_JSON_VALUES = (None, "", "a", "\ud800", "pass", "carry", "kick", "position", 0, [], {}, [[0, 0]])


def mutate_bytes(data: bytes, random: Random) -> bytes:
    """Return `data` with a few tokens, numbers or byte ranges replaced."""
    if data.startswith(b"PK") and random.random() < 0.8:
        return _mutate_zip_member(data, random)
    for _ in range(random.choice((1, 1, 2, 5))):
        offset, mutation_draw = random.randrange(len(data) + 1), random.random()
        if mutation_draw < 0.7 and data.isascii():
            tokens = list(re.finditer(rb"[\w.+-]+", data)) or [re.match(b"", data)]
            token, other_token = random.choice(tokens), random.choice(tokens)
            replacement = (
                random.choice(_TEXT_TOKENS).encode() if mutation_draw < 0.55 else other_token[0]
            )
            data = data[: token.start()] + replacement + data[token.end() :]
        elif mutation_draw < 0.8:
            replacement = (
                random.choice(_BINARY_NUMBERS) if mutation_draw < 0.5 else random.randbytes(1)
            )
            data = data[:offset] + replacement + data[offset + len(replacement) :]
        elif mutation_draw < 0.95:
            data = data[:offset] + data[max(offset + random.randint(-200, 200), 0) :]
        else:
            data = data[:offset]
    return data


def _mutate_zip_member(data: bytes, random: Random) -> bytes:
    """Return the zip archive `data` with one member mutated and valid checksums."""
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(data)) as original_archive,
        zipfile.ZipFile(buffer, "w") as archive,
    ):
        target_member = random.choice(original_archive.namelist())
        if "header.npy" in original_archive.namelist() and random.random() < 0.7:
            target_member = "header.npy"
        for name in original_archive.namelist():
            member = original_archive.read(name)
            if name == target_member == "header.npy" and random.random() < 0.9:
                member = _mutate_model_header(member, random)
            elif name == target_member and name.endswith(".npy") and random.random() < 0.3:
                member = mutate_bytes(member[10:128], random).join([member[:10], member[128:]])
            elif name == target_member:
                member = mutate_bytes(member, random)
            archive.writestr(name, member)
    return buffer.getvalue()


def _mutate_model_header(member: bytes, random: Random) -> bytes:
    """Return the array `member` with a changed structure or value, but still as valid JSON."""
    header, buffer = json.loads(str(np.load(io.BytesIO(member)))), io.BytesIO()
    sections = [name for name in ("match", "playbook", "patterns") if header.get(name)]
    if sections and random.random() < 0.9:
        name = random.choices(sections, (4, 2, 1)[: len(sections)])[0]
        header[name] = _mutate_json(header[name], random)
    else:
        header = _mutate_json(header, random)
    np.save(buffer, np.array(json.dumps(header)))
    return buffer.getvalue()


def _mutate_json(value: Any, random: Random) -> Any:
    """Return `value` with one descendant replaced, or one list truncated, extended or zeroed."""
    if isinstance(value, dict) and value and random.random() < 0.97:
        key = random.choice(list(value))
        return value | {key: _mutate_json(value[key], random)}
    if not (isinstance(value, list) and value):
        return random.choice(_JSON_NUMBERS if isinstance(value, int | float) else _JSON_VALUES)
    if random.random() < 0.2:
        return random.choice(([], value[1:], value * 2, [0] * len(value)))
    index = random.randrange(len(value))
    return [*value[:index], _mutate_json(value[index], random), *value[index + 1 :]]
