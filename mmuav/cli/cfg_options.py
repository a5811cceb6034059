"""`--cfg-options KEY=VALUE ...`, read as mmengine reads it, but without mmengine."""

import argparse
from collections.abc import Iterator
from contextlib import suppress

_CONSTANTS = {"true": True, "false": False}
_CLOSING = {"[": "]", "(": ")"}


def add_cfg_options(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--cfg-options",
        nargs="+",
        action="extend",
        type=key_and_value,
        default=[],
        metavar="KEY=VALUE",
        help="change settings of the model by their dotted keys, as in mmdet's tools",
    )


def key_and_value(text: str) -> tuple[str, object]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"{text} is not KEY=VALUE; name a SOURCE before this flag")
    if any(value.count(opening) != value.count(closing) for opening, closing in _CLOSING.items()):
        raise argparse.ArgumentTypeError(f"{text} has a bracket without its partner")
    return key, _value(value.strip("'\"").replace(" ", ""))


def _value(text: str) -> object:
    """A number, true, false, None or a word; `a,b` and `[a,b]` are lists and `(a,b)` a tuple."""
    if len(items := list(_items(text))) > 1:
        return [_value(item) for item in items if item]
    if text[:1] in _CLOSING and text[-1] == _CLOSING[text[0]]:
        values = [_value(item) for item in _items(text[1:-1]) if item]
        return values if text[0] == "[" else tuple(values)
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return None if text == "None" else _CONSTANTS.get(text.lower(), text.strip("'\""))


def _items(text: str) -> Iterator[str]:
    """The parts between the commas that no bracket encloses."""
    depth = start = 0
    for at, letter in enumerate(text):
        depth += (letter in "[(") - (letter in "])")
        if letter == "," and depth == 0:
            yield text[start:at]
            start = at + 1
    yield text[start:]
