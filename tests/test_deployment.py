"""The service behind a real proxy, under plain uvicorn, and with the clients and variables that people have."""

import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
import yaml
from playwright.sync_api import expect

from separatrix import Client
from separatrix.settings import Settings
from tests.browsers import chromium
from tests.processes import kill, spawn
from tests.servers import SEPARATRIX, ForkedServer, free_port, require, until
from tests.service import QUICK, THREE_POINTS, ok, refused

ROOT = Path(__file__).parent.parent
UVICORN = (sys.executable, "-m", "uvicorn", "--factory", "separatrix.app:create_app")
NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate certificate.pem;
        ssl_certificate_key key.pem;
        {locations}
    }}
}}
"""
APACHE = """
LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
LoadModule proxy_module /usr/lib/apache2/modules/mod_proxy.so
LoadModule proxy_http_module /usr/lib/apache2/modules/mod_proxy_http.so
ServerName localhost
PidFile apache.pid
ErrorLog apache.log
Listen 127.0.0.1:{port}
ProxyPass / http://{upstream}/
"""
CADDY = """
{{
    admin off
}}
:{port} {{
    bind 127.0.0.1
    reverse_proxy {upstream}
}}
"""
HAPROXY = """
listen separatrix
    mode http
    bind 127.0.0.1:{port}
    server one {upstream}
"""
# Each proxy's least configuration, and the arguments that precede its file.
PROXIES = {
    "apache2": (APACHE, "-X", "-d", ".", "-f"),
    "caddy": (CADDY, "run", "--adapter", "caddyfile", "--config"),
    "haproxy": (HAPROXY, "-n", "100", "-f"),
}
JAVA = """
import java.net.URI;
import java.net.http.*;

class Post {
    public static void main(String[] arguments) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(arguments[0])).header("Content-Type", "application/json")
            .POST(HttpRequest.BodyPublishers.ofString(arguments[1])).build();
        System.out.print(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
    }
}
"""


def under_uvicorn(folder, *options, **settings):
    server = ForkedServer(folder, ready="/health", **settings)
    server.command = (*UVICORN, "--port", str(server.port), *options)
    return server


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    with under_uvicorn(tmp_path_factory.mktemp("plain")) as server:
        yield server


def output(program, *arguments, **options):
    command = [require(shutil.which(program), program), *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=120, **options).stdout


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def nginx(folder, locations):
    """A client of a TLS proxy."""
    program = require(shutil.which("nginx") or shutil.which("/usr/sbin/nginx"), "nginx")
    subject = "-subj", "/CN=proxy", "-addext", "subjectAltName=IP:127.0.0.1"
    files = "-keyout", "key.pem", "-out", "certificate.pem"
    output("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", *subject, *files, cwd=folder)
    port = free_port()
    (folder / "nginx.conf").write_text(NGINX.format(port=port, locations=locations))
    process = subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], start_new_session=True)
    trust = ssl.create_default_context(cafile=folder / "certificate.pem")
    try:
        until(lambda: is_listening(port))
        with httpx.Client(base_url=f"https://127.0.0.1:{port}", verify=trust, trust_env=False, timeout=120) as http:
            yield http
    finally:
        kill(process)


@contextmanager
def plain_proxy(name, folder, server):
    """A client of one of the PROXIES."""
    program = require(shutil.which(name) or shutil.which(f"/usr/sbin/{name}"), name)
    configuration, *arguments = PROXIES[name]
    port = free_port()
    (folder / "proxy.conf").write_text(configuration.format(port=port, upstream=f"127.0.0.1:{server.port}"))
    environment = {"HOME": str(folder), "PATH": os.environ["PATH"]}
    process = spawn([program, *arguments, "proxy.conf"], folder, environment, folder / "proxy.log")
    try:
        until(lambda: is_listening(port))
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120) as http:
            yield http
    finally:
        kill(process)


def assert_only_probes_pass(proxy):
    for method, path in ("GET", "/models"), ("DELETE", "/models/any"), ("GET", "/metrics"):
        response = proxy.request(method, path, headers={"host": "localhost"})
        refused(response, "forwarded_request", "SEPARATRIX_API_KEY", status=403)
    ok(proxy.get("/health"))


@pytest.mark.parametrize("extra", ["", "proxy_http_version 1.1; proxy_set_header X-Forwarded-For $remote_addr;"])
def test_nginx_lets_nobody_in_without_a_key(plain, tmp_path, extra):
    with nginx(tmp_path, f"location / {{ proxy_pass {plain.url}; {extra} }}") as proxy:
        assert_only_probes_pass(proxy)
    ok(plain.http.get("/models"))


@pytest.mark.parametrize("name", ["apache2", "caddy"])
def test_other_proxies_let_nobody_in_without_a_key(plain, tmp_path, name):
    with plain_proxy(name, tmp_path, plain) as proxy:
        assert_only_probes_pass(proxy)


def test_haproxy_passes_on_a_name_that_is_refused(plain, tmp_path):
    with plain_proxy("haproxy", tmp_path, plain) as proxy:
        response = proxy.get("/models", headers={"host": "models.example"})
        refused(response, "foreign_host", "SEPARATRIX_API_KEY", status=403)


def test_a_websocket_is_answered_in_http_and_its_address_is_not_logged(server):
    offer = {"connection": "Upgrade", "upgrade": "websocket", "sec-websocket-version": "13"}
    response = server.http.get("/models/layoffs?who=Ann", headers=offer | {"sec-websocket-key": "A" * 22 + "=="})
    assert response.headers["content-type"] == "application/problem+json"
    until(lambda: response.headers["x-request-id"] in server.log.read_text())
    assert not re.search("layoffs|Ann", server.log.read_text())


def test_the_health_check_of_the_image_ignores_a_proxy(server):
    command = json.loads(re.search(r"HEALTHCHECK.*\n *CMD (.*)", (ROOT / "Dockerfile").read_text())[1])
    environment = {"SEPARATRIX_PORT": str(server.port), "HTTP_PROXY": f"http://127.0.0.1:{free_port()}"}
    output(sys.executable, *command[1:], env=environment)


@pytest.mark.parametrize("given", ["", "sesame"])
def test_under_compose_a_request_needs_the_given_key_or_one_that_is_made(tmp_path, given):
    service = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["separatrix"]
    settings = {
        name.removeprefix("SEPARATRIX_").lower(): value.replace("${SEPARATRIX_API_KEY:-}", given)
        for name, value in service["environment"].items()
        if value != "${SEPARATRIX_PREDICT_KEY:-}"
    }
    with under_uvicorn(tmp_path, host="0.0.0.0", **settings) as server:  # The image sets this host.
        refused(server.http.get("/models"), "unauthorized", status=401)
        key = output(*SEPARATRIX, "key", env=server.environment).strip()
        ok(server.http.get("/models", headers={"authorization": f"Bearer {given or key}"}))
        assert given or "docker compose exec separatrix separatrix key" in server.log.read_text()


@pytest.mark.parametrize(("options", "settings"), [((), {"root_path": "/ml"}), (("--root-path", "/ml"), {})])
def test_links_keep_the_scheme_and_the_prefix_of_a_silent_proxy(tmp_path, options, settings):
    with under_uvicorn(tmp_path, *options, api_key="sesame", **settings) as server:
        for upstream in server.url, f"{server.url}/":  # With the slash, nginx strips the prefix.
            with nginx(tmp_path, f"location /ml/ {{ proxy_pass {upstream}; }}") as proxy:
                for path in "health", "docs", "", "static/playground/main.js":
                    assert proxy.get(f"/ml/{path}").status_code == 200
                proxy.headers["authorization"] = "Bearer sesame"
                created = proxy.post("/ml/models", json=QUICK)
                model = created.url.join(created.headers["location"])
                ok(proxy.post(f"{model}/predict", json={"x": [[1, 1]]}))
                following = model.join(ok(proxy.get(f"{model}/trace?limit=1"))["next"])
                assert following == f"{proxy.base_url}/ml/models/{created.json()['id']}/trace?limit=1&offset=1"
                assert ok(proxy.get(following))["steps"][0]["step"] == 2
                assert len(ok(proxy.get("/ml/models/?limit=1", follow_redirects=True))["items"]) == 1
        with Client(f"{server.url}/ml", "sesame") as client:
            client.train(THREE_POINTS["x"], THREE_POINTS["y"], algorithm="perceptron")
            assert len(list(client.models())) == 3


def test_the_playground_and_the_docs_stay_under_the_prefix(tmp_path):
    with ForkedServer(tmp_path, root_path="/ml") as server, chromium() as browser:
        page = browser.new_page()
        urls = []
        page.on("request", lambda request: urls.append(request.url))
        page.goto(f"{server.url}/ml")
        expect(page.locator("#verdict")).to_contain_text("at most 117 updates", timeout=60_000)
        page.goto(f"{server.url}/ml/docs")
        expect(page.get_by_text("Predict labels").first).to_be_visible(timeout=60_000)
    assert [url for url in urls if url.startswith("http") and not url.startswith(f"{server.url}/ml")] == []


@pytest.mark.parametrize("options", [(), ("-H", "Transfer-Encoding: chunked"), ("-H", "Expect: 100-continue")])
def test_curl_may_offer_http2(plain, options):
    body = json.dumps(QUICK) + " " * 300_000
    url = f"{plain.url}/models"
    command = "-s", "--noproxy", "*", "--http2", "-H", "Content-Type: application/json", "--data-binary", "@-"
    answers = output("curl", *command, *options, "-w", "\n%{http_code} %{num_connects}\n", url, url, input=body)
    assert answers.splitlines()[1::2] == ["201 1", "201 0"]


def test_javas_default_client_trains(plain, tmp_path):
    (source := tmp_path / "Post.java").write_text(JAVA)
    model = json.loads(output("java", source, f"{plain.url}/models", json.dumps(QUICK)))
    assert model["hyperplanes"][0]["weights"] == [1, 1]


def test_offers_to_upgrade_may_be_pipelined(plain):
    body = json.dumps(QUICK)
    headers = f"Host: localhost\r\nUpgrade: h2c\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    requests = [
        f"POST /models HTTP/1.1\r\n{headers}\r\nConnection: {options}\r\n\r\n{body}"
        for options in ("Upgrade", "Upgrade, close")
    ]
    with socket.create_connection(("127.0.0.1", plain.port), timeout=120) as connection:
        connection.sendall("".join(requests).encode())
        with connection.makefile("rb") as answers:
            assert answers.read().count(b"HTTP/1.1 201") == 2


def test_the_port_of_a_kubernetes_service_is_not_ours(monkeypatch):
    monkeypatch.setenv("SEPARATRIX_PORT", "tcp://10.96.0.12:80")
    assert Settings().port == 8000
    monkeypatch.setenv("SEPARATRIX_PORT", "9000")
    assert Settings().port == 9000
