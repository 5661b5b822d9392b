"""A deletion may fall between any two statements of a request."""

from itertools import count

import pytest
from sqlalchemy import delete, event

from askwell.store.database import Database
from askwell.store.tables import datasets, experiments, metadata

SPEC = {"datasets": ["iris"], "strategies": ["random"], "learner": "parzen", "budget": 2}
CSV = b"x,label\n" + b"".join(b"%d,%c\n" % (row % 7, 97 + row % 2) for row in range(30))


def experiment(api):
    return experiments, api.finish(**SPEC, repeats=1)


def upload(api):
    return datasets, api.upload("rows.csv", CSV).json()["id"]


def campaign(api):
    reply = api.post("/campaigns", json={"dataset": "iris", "learner": "parzen"})
    return metadata.tables["campaigns"], reply.json()["id"]


@pytest.mark.parametrize(
    ("create", "path"),
    [
        (experiment, "/experiments/{}/dashboard"),
        (experiment, "/experiments/{}/trials"),
        (experiment, "/trials/{}-0"),
        (upload, "/datasets/{}/rows?rows=1"),
        (campaign, "/campaigns/{}"),
    ],
)
def test_a_request_that_loses_its_subject_gives_404(api, create, path):
    other, statuses = Database(api.service.settings), set()
    for position in count():
        (table, subject_id), statements = create(api), count()

        def interrupt(*_, doomed=delete(table).filter_by(id=subject_id), at=(position, statements)):  # noqa: B008
            if at[0] == next(at[1]):
                with other.write() as connection:
                    connection.execute(doomed)

        event.listen(api.service.database.engine, "before_execute", interrupt)
        statuses.add(api.get(path.format(subject_id)).status_code)
        event.remove(api.service.database.engine, "before_execute", interrupt)
        if next(statements) <= position:
            break
    assert statuses == {200, 404}
