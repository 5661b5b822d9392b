import subprocess

import pytest
from kombu.exceptions import OperationalError

from askwell.settings import Settings
from askwell_workers.broker import celery_app
from tests.support.processes import Process, find_program, free_port


@pytest.mark.usefixtures("redis")  # Only to skip where Redis is not installed.
def test_rediss_checks_the_certificate_and_its_name(tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    names = ["-addext", "subjectAltName=DNS:localhost"]
    subprocess.run([*request, *names, "-keyout", key, "-out", certificate], check=True)
    tls = ["--tls-port", str(port), "--tls-cert-file", certificate, "--tls-key-file", key]
    plain = ["--port", "0", "--bind", "127.0.0.1", "--save", "", "--tls-auth-clients", "no"]
    server = Process([find_program("redis-server"), *tls, *plain])

    def connect(host, query=""):
        app = celery_app(Settings(broker_url=f"rediss://{host}:{port}/0{query}"))
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)

    try:
        server.wait_for_port(port)
        with pytest.raises(OperationalError, match=r"self.signed"):
            connect("localhost")
        with pytest.raises(OperationalError, match="mismatch"):
            connect("127.0.0.1", f"?ssl_ca_certs={certificate}")
        connect("localhost", f"?ssl_ca_certs={certificate}")
        connect("localhost", "?ssl_cert_reqs=none")
    finally:
        server.kill()
