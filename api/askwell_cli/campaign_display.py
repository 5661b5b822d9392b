"""Campaigns, batches and answers as the terminal shows them."""

from collections.abc import Sequence

from askwell.client.inputs import Json
from askwell_cli.display import say, table

_MOST_CLASSES = 30
_GLIMPSE_LENGTH = 80


def campaign(reply: Json, url: str) -> None:
    say(f"{reply['name']} ({reply['id']}): {reply['status']}", "bold")
    say(url)
    say(
        f"{reply['answered']:,} answered, {reply['skipped']:,} skipped, "
        f"{reply['labelled'] + reply['audited']:,} labelled ({reply['audited']:,} for the audit), "
        f"{reply['unlabelled']:,} unlabelled"
    )
    if classes := [f"{name} {count:,}" for name, count in reply["class_counts"].items()]:
        say(
            "Classes: "
            + ", ".join(classes[:_MOST_CLASSES])
            + ", ..." * (len(classes) > _MOST_CLASSES)
        )
    for key, title, form in (("accuracy", "Accuracy", ".0%"), ("rmse", "RMSE", ".3g")):
        if one := reply[key]:
            interval = f"{one['low']:{form}} to {one['high']:{form}}"
            say(f"{title}: {one['mean']:{form}} ({interval}), from {one['rows']:,} audit rows")
    if search := reply["search"]:
        tallies = ("found", "read", "unread", "duplicates")
        say("Search: " + ", ".join(f"{search[key]:,} {key}" for key in tallies))
    rare = [(name, one) for name, one in reply["class_scores"].items() if one["is_rare"]]
    for name, one in rare[:_MOST_CLASSES]:
        shares = {key: one[key] for key in ("recall", "precision") if one[key]}
        if shown := [f"{key} {at['mean']:.0%} of {at['rows']}" for key, at in shares.items()]:
            say(f"Rare class {name}: {', '.join(shown)}")
    if not reply["seeks_high_target"]:
        advice = reply["advice"]
        say("You can stop. " * advice["stop"] + advice["text"], "green" * advice["stop"])
    fallbacks(reply)
    if trouble := reply["error"] or reply["stalled"]:
        say(trouble, "red")


def fallbacks(reply: Json) -> None:
    """Say so if a campaign had to do without its encoder."""
    for one in reply["encoding"]:
        if one["status"] == "fell_back":
            say(one["note"], "yellow")


def campaigns(replies: Sequence[Json]) -> None:
    if not replies:
        return say("No campaign yet. Start one with `askwell campaign start FILE`.")
    lines = ([one["id"], one["name"], one["status"], f"{one['answered']:,}"] for one in replies)
    table(["ID", "Name", "Status", "Answers"], "lllr", lines)


def batches(replies: Sequence[Json]) -> None:
    if replies:
        say("")
        lines = (
            [b["id"], b["annotator"], f"{b['rows']:,}", f"{b['unanswered']:,}"] for b in replies
        )
        table(["Batch", "For", "Rows", "Unanswered"], "llrr", lines)


def imported(reply: Json) -> None:
    say(", ".join(f"{reply[key]:,} {key}" for key in ("added", "changed", "unchanged", "blank")))
    for warning in reply["warnings"]:
        say(warning, "yellow")


def labelled_rows(replies: Sequence[Json]) -> None:
    def line(one: Json) -> list[str]:
        glimpse = ", ".join(filter(None, [*one.get("words", ()), *one["content"].values()]))
        label = "skipped" if one["label"] is None else str(one["label"])
        return ["" if one["row"] is None else str(one["row"]), label, glimpse[:_GLIMPSE_LENGTH]]

    table(["Row", "Label", "Content"], "rll", map(line, replies))
