"""Markdown tables, and verdicts."""


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(heading: str, *columns: str) -> None:
    print(f"\n{heading}\n")
    print_row(*columns)
    print("|" + "---|" * len(columns))


def times(ratio: float | None) -> str:
    return "" if not ratio else f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.3g}x"


def verdict(claim: str, holds: bool) -> int:
    """Print the claim, and return an exit status."""
    print(claim + " MISSED" * (not holds), flush=True)
    return int(not holds)
