"""No container engine is needed: schemas, cross-references, and the same commands run natively."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
import yaml

from tests.support.processes import Process, find_program, free_port, wait_until
from tests.support.services import Deployment

ROOT = Path(__file__).parents[2]
SCRIPTS = Path(sys.executable).parent
DOCKERFILE = (ROOT / "docker/Dockerfile").read_text()
IMAGE_COMMAND = json.loads(re.search(r"^CMD (.*)", DOCKERFILE, re.M)[1])
COMPOSE = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]
KUSTOMIZATION = yaml.safe_load((ROOT / "k8s/kustomization.yaml").read_text())
MANIFESTS = [ROOT / "k8s" / name for name in KUSTOMIZATION["resources"]]
OBJECTS = {
    (document["kind"], document["metadata"]["name"]): document
    for path in MANIFESTS
    for document in yaml.safe_load_all(path.read_text())
}
PODS = {
    name: document["spec"]["template"]
    for (_, name), document in OBJECTS.items()
    if "template" in document.get("spec", {})
}
CONTAINERS = {name: pod["spec"]["containers"][0] for name, pod in PODS.items()}
OURS = ("migrate", "api", "worker", "worker-big-memory", "scheduler")
SECRETS = {"POSTGRES_PASSWORD": "pg5ecret", "REDIS_PASSWORD": "redis5ecret"}


def with_secrets(text):
    """Expand Compose's `${NAME:?...}` and Kubernetes's `$(NAME)`; a default would not match."""
    return re.sub(r"\$\{(\w+):\?[^}]*\}|\$\((\w+)\)", lambda at: SECRETS[at[1] or at[2]], text)


def test_the_files_match_their_schemas():
    compose = ["--builtin-schema", "vendor.compose-spec", ROOT / "docker/compose.yaml"]
    subprocess.run([SCRIPTS / "check-jsonschema", *compose], check=True)
    built_in = [path for path in MANIFESTS if path.name != "autoscaling.yaml"]
    subprocess.run([SCRIPTS / "kubernetes-validate", "--strict", *built_in], check=True)


def test_the_image_copies_all_that_the_wheel_needs_and_is_not_root():
    copied = {
        source
        for line in re.findall(r"^COPY (?!--from)(.*)", DOCKERFILE, re.M)
        for source in shlex.split(line)[:-1]
    }
    assert copied == set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))
    assert copied >= {"pyproject.toml", "README.md", "service", "workers", "api"}
    assert all((ROOT / source).exists() for source in copied)
    (user,) = re.findall(r"^USER (\d+)", DOCKERFILE, re.M)
    assert (
        {PODS[name]["spec"]["securityContext"]["runAsUser"] for name in OURS} == {int(user)} != {0}
    )


def test_kubernetes_objects_refer_to_each_other():
    assert {path.name for path in (ROOT / "k8s").glob("*.yaml")} == {
        "kustomization.yaml",
        *KUSTOMIZATION["resources"],
    }
    for (kind, name), document in OBJECTS.items():
        if kind in ("Deployment", "StatefulSet"):
            assert document["spec"]["selector"]["matchLabels"] == PODS[name]["metadata"]["labels"]
        if kind == "Service":
            assert document["spec"]["selector"] == PODS[name]["metadata"]["labels"]
            target = document["spec"]["ports"][0]["targetPort"]
            assert target == CONTAINERS[name]["ports"][0]["containerPort"]
    text = "".join(path.read_text() for path in MANIFESTS)
    secret_name = KUSTOMIZATION["secretGenerator"][0]["name"]
    assert set(re.findall(r"secret(?:Key)?Ref: \{name: (\w+)", text)) == {secret_name}
    assert set(re.findall(r"(?:key: |passwordFromEnv: )(\w+)", text)) == set(SECRETS)
    for pool in ("worker", "worker-big-memory"):
        scaler = OBJECTS["ScaledObject", pool]["spec"]
        assert scaler["scaleTargetRef"]["name"] == pool
        assert "replicas" not in OBJECTS["Deployment", pool]["spec"]
        host = scaler["triggers"][0]["metadata"]["host"]
        assert host.startswith(f"postgres.{KUSTOMIZATION['namespace']}.svc")


@pytest.mark.parametrize("name", [*OURS, "redis"])
def test_kubernetes_runs_what_compose_runs(name):
    def commands(service):
        return [with_secrets(word) for word in service.get("command", IMAGE_COMMAND)]

    assert commands(CONTAINERS[name]) == commands(COMPOSE[name])
    if name in OURS:
        ours = {entry["name"]: with_secrets(entry["value"]) for entry in CONTAINERS[name]["env"]}
        assert ours == {key: with_secrets(at) for key, at in COMPOSE[name]["environment"].items()}


@pytest.mark.usefixtures("redis")  # Only to skip where Redis is not installed.
def test_the_compose_commands_make_a_working_cluster(tmp_path, postgres):
    database_url, redis_port = postgres.new_database(), free_port()
    with closing(Deployment(home=tmp_path)) as servers:
        on_loopback = {
            "postgres:5432/askwell": database_url.partition("@")[2],
            "redis:6379": f"127.0.0.1:{redis_port}",
            "0.0.0.0": "127.0.0.1",
            "--port=8000": f"--port={servers.port}",
            "127.0.0.1:8000": f"127.0.0.1:{servers.port}",
        }

        def local(text):
            return re.sub("|".join(on_loopback), lambda at: on_loopback[at[0]], with_secrets(text))

        def start(name, *more):
            program, *words = map(local, COMPOSE[name].get("command", IMAGE_COMMAND))
            path = SCRIPTS / program if name in OURS else find_program(program)
            servers.processes.append(Process([path, *words, *more], servers.environment))
            return servers.processes[-1]

        servers.environment |= {key: local(at) for key, at in COMPOSE["api"]["environment"].items()}
        start("redis", "--port", str(redis_port), "--bind", "127.0.0.1")
        assert start("migrate").popen.wait() == 0
        start("api").wait_for_port(servers.port)
        _, python, *health_check = map(local, COMPOSE["api"]["healthcheck"]["test"])
        subprocess.run([SCRIPTS / python, *health_check], check=True)

        api = servers.api
        token = servers.run("token", "create", "ci").stdout.strip()
        assert api.get("/experiments").status_code == 401
        api.headers["Authorization"] = f"Bearer {token}"
        experiment_id = api.submit(datasets=["iris"], strategies=["random"], repeats=3, budget=2)
        api.submit(datasets=["iris"], strategies=["random"], repeats=5, queue="big-memory")
        assert backlog(database_url) == 3
        start("worker")
        start("scheduler")
        assert api.wait(experiment_id)["status"] == "succeeded"
        assert (backlog(database_url), backlog(database_url, "worker-big-memory")) == (0, 5)

        probe = CONTAINERS["worker"]["livenessProbe"]["exec"]["command"]
        wait_until(lambda: Process(probe, servers.environment).popen.wait() == 0)
        assert Process(probe, {"ASKWELL_HOME": str(tmp_path / "none")}).popen.wait() != 0
        logs = "".join(process.output for process in servers.processes[1:])
        assert not any(secret in logs for secret in (token, *SECRETS.values()))


def backlog(database_url, pool="worker"):
    """What KEDA would see."""
    query = OBJECTS["ScaledObject", pool]["spec"]["triggers"][0]["metadata"]["query"]
    with psycopg.connect(database_url) as connection:
        return connection.execute(query).fetchone()[0]
