import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openapi_spec_validator import OpenAPIV31SpecValidator
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error

from askwell.usecases.campaigns import asking
from tests.support.campaigns import blobs, csv_of, start


@pytest.fixture(autouse=True)
def no_waiting_for_queries(monkeypatch):
    """No worker runs beside a request, so one that waited for queries would use all its 30 s."""
    wait = asking.wait_for_worker
    monkeypatch.setattr(asking, "wait_for_worker", lambda service, row, _: wait(service, row, 0))


def test_the_document_is_valid_and_has_every_component_s_parameters(api):
    document = api.get(f"{api.url}/openapi.json").json()
    OpenAPIV31SpecValidator(document).validate()
    assert "loss" in document["components"]["schemas"]["strategy.eer"]["properties"]
    upload = document["paths"]["/api/v1/datasets"]["post"]["requestBody"]["content"]
    assert upload["multipart/form-data"]["schema"]["required"] == ["file"]


def test_the_catalogue_describes_each_component(api):
    catalog = api.fetch("/catalog")
    for family in ("learners", "strategies", "oracles", "stopping_rules"):
        for entry in catalog[family]:
            assert entry["summary"].endswith(".")
            assert entry["parameters"]["type"] == "object"
    margin = next(entry for entry in catalog["strategies"] if entry["name"] == "margin")
    assert "probabilities" in margin["needs"]


def test_metrics_count_the_backlog(api):
    api.submit(datasets=["iris"], strategies=["random"], repeats=3)
    text = api.get(f"{api.url}/metrics").text
    assert 'askwell_trials{status="queued"} 3.0' in text
    assert 'method="POST",route="/api/v1/experiments",status="202"} 1.0' in text


def test_no_generated_request_causes_a_server_error(make_api, postgres):
    api = make_api(database_url=postgres.new_database())
    experiment_id = api.finish(datasets=["iris"], strategies=["random"], repeats=2, budget=2)
    schema = schemathesis.openapi.from_wsgi("/openapi.json", api.app)
    known = {"experiments": experiment_id, "trials": f"{experiment_id}-0", "datasets": "iris"}
    known["campaigns"] = start(api, csv_of(*blobs(), known=range(6)))
    operations = [result.ok() for result in schema.get_all_operations()]

    def turn(operation):
        """Campaigns first: a wait for their model would also run every experiment made so far."""
        return operation.method.upper() == "DELETE", "/campaigns" not in operation.path

    for operation in sorted(operations, key=turn):

        @settings(max_examples=10, suppress_health_check=list(HealthCheck))
        @given(st.one_of([operation.as_strategy(mode) for mode in GenerationMode]), st.booleans())
        def send(case, exists):
            if exists and "id" in (case.path_parameters or {}):
                case.path_parameters["id"] = known.get(case.path.split("/")[3], "none")
            case.call_and_validate(checks=[not_a_server_error])

        send()


def test_the_campaign_examples_run_as_they_stand(api):
    """Only the ids come from earlier replies."""
    document = api.get(f"{api.url}/openapi.json").json()
    prefix = "/api/v1/campaigns"
    examples = {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            body = operation.get("requestBody", {}).get("content", {}).get("application/json")
            if body and path.startswith(prefix):
                schema = document["components"]["schemas"][body["schema"]["$ref"].split("/")[-1]]
                examples[path.removeprefix(prefix)] = method, schema["examples"][0]

    def send(path, **ids):
        method, body = examples.pop(path)
        if "answers" in body:
            body["answers"][0]["query"] = ids["query"]
        reply = api.request(method, "/campaigns" + path.format(**ids), json=body)
        assert reply.is_success, (path, reply.text)
        api.work()
        return reply.json()

    ids = {"id": send("")["id"]}
    known = b"row,label\n" + b"".join(
        b"%d,%s\n" % (50 * at + row, name)
        for at, name in enumerate([b"setosa", b"versicolor", b"virginica"])
        for row in range(4)
    )
    files, form = {"file": ("known.csv", known)}, {"annotator": "a lab"}
    api.post(f"/campaigns/{ids['id']}/answers", files=files, data=form).raise_for_status()
    api.work()
    ids["query"] = send("/{id}/ask", **ids)["queries"][0]["id"]
    in_order = ["tell", "review", "undo", "classes", "classes/rename", "classes/remove"]
    for route in in_order:
        send(f"/{{id}}/{route}", **ids)
    assert send("/{id}/predict", **ids)["predictions"][0]["label"] == "setosa"
    for path in list(examples):
        send(path, **ids)


def test_the_labelling_routes_keep_their_released_operation_ids(api):
    paths = api.get(f"{api.url}/openapi.json").json()["paths"]
    for name in ("ask", "tell", "undo"):
        operation = paths[f"/api/v1/campaigns/{{id}}/{name}"]["post"]
        assert operation["operationId"] == f"post_campaigns_{name}"
