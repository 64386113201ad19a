"""Messages name options as the command line spells them. This gives the spelling for Python."""

import csv
import re
import shlex

_FLAGS = re.compile(r"`--(?!help`)[a-z][^`]*`")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_PLACEHOLDERS = ("DATE", "FILE", "N", "NAME", "NODE", "TABLE")
_SWITCHES = ("descriptive", "drop_gaps", "liml", "log")  # those that messages mention


def in_python(text: str) -> str:
    """The text with `assume_no="intent"` where it had `--assume-no intent`, and so on."""
    return _FLAGS.sub(lambda found: _keywords(found[0]), text)


def in_list(name: str) -> str:
    """A name as an option of the form `A,B` takes it: a bare comma would part two names."""
    return '"' + name.replace('"', '""') + '"' if "," in name or name.startswith('"') else name


def translation(text: str) -> str | None:
    """A line for a text that must keep the command's words."""
    spelt = {flags: _keywords(flags) for flags in _FLAGS.findall(text)}
    pairs = [f"{flags} is {keywords}" for flags, keywords in spelt.items() if flags != keywords]
    return f"In Python, {'; '.join(pairs)}." if pairs else None


def _keywords(ticked: str) -> str:
    try:
        words = shlex.split(ticked.strip("`"))
    except ValueError:  # an open quote: these are the user's own words
        return ticked
    values: dict[str, list[str]] = {}
    for word in words:
        if word.startswith("--"):
            latest = values.setdefault(word[2:].replace("-", "_"), [])
        else:
            latest += next(csv.reader([word]))
    return f"`{', '.join(_keyword(name, given) for name, given in values.items())}`"


def _keyword(name: str, values: list[str]) -> str:
    if name == "json":
        return ".to_dict()"
    if name == "export" and values:
        return f".table({values[0].partition('=')[0]!r})"
    if not values:
        return f"{name}=True" if name in _SWITCHES else f"{name}="
    typed = [
        "..." if each in _PLACEHOLDERS else each if _NUMBER.fullmatch(each) else repr(each) for each in values
    ]
    return f"{name}={typed[0]}" if len(typed) == 1 else f"{name}=[{', '.join(typed)}]"
