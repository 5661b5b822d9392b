"""Plain wording for pydantic's errors, by their type."""

from collections.abc import Sequence

from pydantic_core import ErrorDetails

_PATTERN_WORDS: dict[str, str] = {}
_LONGEST_ECHO = 80
# By the first word of the error's type, so that `int` covers `int_type` and `int_parsing`.
_KINDS = {
    "int": "an integer",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "text",
    "path": "a path",
    "none": "null",
    **dict.fromkeys(("tuple", "list", "set", "frozen", "iterable"), "a list"),
    **dict.fromkeys(("dict", "mapping", "model", "dataclass"), "an object with keys and values"),
    **dict.fromkeys(("date", "datetime"), "a date or time such as 2025-01-31 or 2025-01-31T14:00"),
}
_BOUNDS = {
    "greater_than": "greater than",
    "greater_than_equal": "at least",
    "less_than": "less than",
    "less_than_equal": "at most",
    "multiple_of": "a multiple of",
}
_LENGTHS = {
    "too_short": ("at least", "min_length", "item"),
    "too_long": ("at most", "max_length", "item"),
    "string_too_short": ("at least", "min_length", "character"),
    "string_too_long": ("at most", "max_length", "character"),
}
_SENTENCES = {
    "missing": "this is required",
    "extra_forbidden": "unknown key",
    "string_unicode": "it holds a character that is not valid Unicode",
    "recursion_loop": "it is nested too deeply",
}


def described(pattern: str, words: str) -> str:
    """Return a field's `pattern`, whose error will say that the value "must be" `words`."""
    _PATTERN_WORDS[pattern] = words
    return pattern


def plain_message(errors: Sequence[ErrorDetails]) -> str:
    """One message for the errors of one field. A union has an error for each of its branches."""
    if sentences := [sentence for error in errors if (sentence := _sentence(error))]:
        return ", or ".join(dict.fromkeys(sentences))
    # Where some branch took the value's type, the types of the others are beside the point.
    wanted = [_bound(error) for error in errors if error["type"] in _BOUNDS]
    if not wanted:
        wanted = [_kind(error) for error in errors if not _choices(error)]
    if _KINDS["float"] in wanted:
        wanted = [kind for kind in wanted if kind != _KINDS["int"]]
    wanted += filter(None, map(_choices, errors))
    return f"must be {' or '.join(dict.fromkeys(wanted))}, not {_echo(errors[0]['input'])}"


def _sentence(error: ErrorDetails) -> str | None:
    """The whole message, for an error that is about more than a type, a bound or a choice."""
    kind, context = error["type"], error.get("ctx", {})
    if kind in _LENGTHS:
        side, key, noun = _LENGTHS[kind]
        return f"must have {side} {context[key]:,} {noun}{'' if context[key] == 1 else 's'}"
    if kind == "string_pattern_mismatch":
        if words := _PATTERN_WORDS.get(context["pattern"]):
            return f"must be {words}"
        return f"{_echo(error['input'])} is not in the form that this field takes"
    if kind == "union_tag_not_found":
        return f"must be an object with the key {context['discriminator']}"
    if kind == "union_tag_invalid":
        tags = context["expected_tags"]
        return f"its {context['discriminator']} must be one of {tags}, not {_echo(context['tag'])}"
    if kind in _SENTENCES:
        return _SENTENCES[kind]
    if kind in _BOUNDS or _choices(error) or error["msg"].startswith("Input should be "):
        return None
    return error["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")


def _kind(error: ErrorDetails) -> str:
    otherwise = error["msg"].removeprefix("Input should be ").replace("a valid ", "a ")
    return _KINDS.get(error["type"].partition("_")[0], otherwise)


def _bound(error: ErrorDetails) -> str:
    (limit,) = error["ctx"].values()
    if isinstance(limit, int | float) and limit == round(limit, 0) and abs(limit) < 1e20:
        limit = f"{int(limit):,}"
    return f"{_BOUNDS[error['type']]} {limit}"


def _choices(error: ErrorDetails) -> str | None:
    return error["ctx"]["expected"] if error["type"] in ("literal_error", "enum") else None


def _echo(given: object) -> str:
    """A value as its writer knows it from JSON or YAML."""
    if given is None or isinstance(given, bool):
        return {None: "null", True: "true", False: "false"}[given]
    if isinstance(given, list | tuple | dict):
        return "an object" if isinstance(given, dict) else "a list"
    return repr(given)[:_LONGEST_ECHO]
