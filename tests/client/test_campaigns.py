import json
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest

import askwell as library
from askwell.errors import InvalidInput, Unavailable
from tests.client.test_commands import askwell, served  # noqa: F401
from tests.support.campaigns import blobs, csv_of, start

POINTS, LABELS = blobs()
PLAIN = {"learner": "parzen", "strategy": "margin", "audit": 0}


def test_a_spreadsheet_round_from_the_shell(served):  # noqa: F811
    pd.DataFrame(POINTS, columns=list("uvw")).to_csv("new.csv", index=False)
    assert "--classes" in served("campaign", "start", "new.csv", fails=True)
    options = ("--classes", "ant,bee", "--learner", "parzen", "--strategy", "margin", "--json")
    own = json.loads(served("campaign", "start", "new.csv", *options))["id"]
    saved = served("campaign", "batch", own, "--count", "6", "-o", "out.csv")
    assert "of 6 rows" in saved and f"import {own} out.csv" in saved and "--audit" in saved
    batch = pd.read_csv("out.csv")
    batch.assign(label=["cow"] * 4 + [None] * 2).to_csv("back.csv", index=False)
    assert "line 2: there is no class 'cow'" in served(
        "campaign", "import", own, "back.csv", fails=True
    )
    served("campaign", "classes", own, "--add", "cow", "--rename", "ant", "emmet")
    assert (
        served("campaign", "import", own, "back.csv")
        == "4 added, 0 changed, 0 unchanged, 2 blank\n"
    )

    shown = served("campaign", "status", own)
    assert "emmet 0, bee 0, cow 4" in shown and shown.split()[-2:] == ["6", "2"]
    assert served("campaign", "answers", own).count("cow") == 4
    served("campaign", "release", own, shown.splitlines()[-1].split()[0])
    served("campaign", "batch", own, "-n", "2", "-o", "missing/out.csv", fails=True)
    assert "Unanswered" not in served("campaign", "status", own)
    assert own in served("campaign", "status") and not Path("missing").exists()


def test_labels_that_json_cannot_hold_are_refused_by_name(api, client_of):
    campaign = client_of(api).campaign(start(api, csv_of(POINTS, LABELS, range(6)), **PLAIN), "a")
    for missing in (float("nan"), np.float32("inf"), pd.NA):
        with pytest.raises(InvalidInput, match=r"row-7: .* None to skip"):
            campaign.tell({"row-7": missing})
    body = '{"annotator": "a", "answers": [{"query": "row-7", "label": NaN}]}'
    headers = {"Content-Type": "application/json"}
    assert api.post(f"/campaigns/{campaign.id}/tell", content=body, headers=headers).is_client_error


def test_an_undo_whose_reply_is_lost_takes_back_one_answer(api):
    losses = ["/undo"]

    class Lossy(httpx.WSGITransport):
        def handle_request(self, request):
            reply = super().handle_request(request)
            if losses and request.url.path.endswith(losses[0]):
                raise httpx.ReadError(losses.pop())
            return reply

    campaign_id = start(api, csv_of(POINTS, LABELS, range(6)), **PLAIN)
    campaign = library.Client(transport=Lossy(api.app)).campaign(campaign_id, "a")
    campaign.import_answers(pd.DataFrame({"row": [7, 8, 9], "label": "ant"}))
    with pytest.raises(Unavailable):
        campaign.undo()
    assert campaign.undo()["answered"] == 2
    assert campaign.undo()["answered"] == 1
    assert [one["row"] for one in campaign.answers()] == [7]
