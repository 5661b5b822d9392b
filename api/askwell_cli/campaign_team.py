"""Commands for a campaign's annotators, review list and target."""

from typing import Annotated, Any

import typer

from askwell.errors import AskwellError
from askwell_cli.options import AsJson, CampaignId, Url, connect

app = typer.Typer()

Name = Annotated[str, typer.Argument(metavar="NAME", help="The annotator's name.")]
_REVIEWER = "reviewer"
_GLIMPSE_LENGTH = 60


@app.command()
def invite(campaign_id: CampaignId, name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Print a link that allows labelling in this campaign alone. It cannot be shown again."""
    from askwell_cli import display

    invitation = connect(url).campaign(campaign_id, _REVIEWER).invite(name)
    display.as_json(invitation) if as_json else typer.echo(invitation["link"])


@app.command()
def revoke(campaign_id: CampaignId, name: Name, url: Url = None) -> None:
    """End an invitation at once. Its answers stay."""
    connect(url).campaign(campaign_id, _REVIEWER).revoke(name)


@app.command()
def team(campaign_id: CampaignId, as_json: AsJson = False, url: Url = None) -> None:
    """Show each annotator's count, pace and agreement."""
    from askwell_cli import display

    annotators = connect(url).campaign(campaign_id, _REVIEWER).team()
    if as_json:
        return display.as_json(annotators)

    def line(one: dict[str, Any]) -> list[str]:
        counts = [f"{one[key]:,}" for key in ("answered", "skipped", "overruled")]
        pace = f"{one['seconds_per_answer']:.3g} s" if one["seconds_per_answer"] else ""
        shares = [one["agreement"], one["model_agreement"]]
        agreed = [f"{share['mean']:.0%} of {share['rows']:,}" if share else "" for share in shares]
        return [one["name"], "yes" if one["invited"] else "no", *counts, pace, *agreed]

    header = ["Name", "Invited", "Answers", "Skipped", "Overruled", "Pace"]
    display.table([*header, "With others", "With the model"], "llrrrrrr", map(line, annotators))


@app.command()
def review(
    campaign_id: CampaignId,
    decisions: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ROW=LABEL]...", help="Confirm or change these rows' labels."),
    ] = None,
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="How many to list.")] = 20,
    annotator: Annotated[str, typer.Option(help="Who decides.")] = _REVIEWER,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the labels most likely to be wrong, or decide on some."""
    from askwell_cli import display

    campaign = connect(url).campaign(campaign_id, annotator)
    if decisions:
        pairs = [decision.partition("=") for decision in decisions]
        if not all(row.isdecimal() and label for row, _, label in pairs):
            raise AskwellError("give each decision as ROW=LABEL, such as 17=spam")
        status = campaign.review({f"row-{int(row)}": label for row, _, label in pairs})
        return display.as_json(status) if as_json else display.say(f"{len(pairs)} reviewed")
    items = campaign.review_list(count)
    if as_json:
        return display.as_json(items)

    def line(item: dict[str, Any]) -> list[str]:
        answers = ", ".join(f"{name}: {label}" for name, label in item["answers"].items())
        predicted = "" if item["predicted"] is None else str(item["predicted"])
        glimpse = ", ".join(filter(None, item["content"].values()))[:_GLIMPSE_LENGTH]
        return [str(item["row"]), str(item["label"]), predicted, answers, glimpse]

    display.table(["Row", "Label", "The model", "Answers", "Content"], "rllll", map(line, items))


@app.command()
def target(
    campaign_id: CampaignId,
    score: Annotated[str, typer.Argument(help="Such as 0.9 or 90%; or none.")],
    confidence: float = 0.95,
    metric: Annotated[str, typer.Option(help="accuracy, recall or precision.")] = "accuracy",
    of: Annotated[str | None, typer.Option(help="The class, for recall or precision.")] = None,
    tolerance: Annotated[
        float | None, typer.Option(help="For numbers: how far off still counts as right.")
    ] = None,
    url: Url = None,
) -> None:
    """Advise stopping once the audit shows this score."""
    try:
        share = None if score == "none" else float(score.replace("%", "e-2"))
    except ValueError:
        raise AskwellError("give the score as 0.9 or 90%, or none to remove the target") from None
    campaign = connect(url).campaign(campaign_id, _REVIEWER)
    campaign.set_target(share, confidence=confidence, metric=metric, of=of, tolerance=tolerance)
    typer.echo("The target is removed." if share is None else f"The target is {score} {metric}.")
