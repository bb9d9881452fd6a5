"""Who gets in without a key, and links and routes under a path prefix."""

from urllib.parse import quote, urljoin

import pytest
from pydantic import ValidationError

from separatrix.settings import Settings
from tests.service import QUICK, Api, app_with, ok, refused, running

KEY = {"authorization": "Bearer sesame"}
PROBES = "/health", "/v2/health/live"


def called_from(peer, base_url="http://localhost", **settings):
    return Api(app_with(**settings), base_url, client=peer and (peer, 50000), headers={"host": "localhost"})


@pytest.mark.parametrize("local_only", [False, True])
def test_without_a_key_forwarded_requests_are_refused(local_only):
    names = "Forwarded", "X-Forwarded-For", "X-Forwarded-Proto", "X-Forwarded-Prefix", "X-Real-IP", "Via"
    with running(local_only=local_only) as api:
        model = api.train()
        for name in names:
            headers = {name: "127.0.0.1"}
            for method, path in ("GET", "/rows"), ("DELETE", ""), ("POST", "/predict"):
                response = api.request(method, f"/models/{model['id']}{path}", headers=headers)
                refused(response, "forwarded_request", "SEPARATRIX_API_KEY", status=403)
            assert all(api.get(path, headers=headers).is_success for path in PROBES)
        api.read(model)


@pytest.mark.parametrize("peer", ["192.0.2.7", "2001:db8::7", "::ffff:192.0.2.7", "fe80::7%eth0"])
def test_only_a_key_or_local_only_admits_another_machine(peer):
    with called_from(peer) as api:
        refused(api.get("/models"), "foreign_peer", "SEPARATRIX_API_KEY", status=403)
        assert all(api.get(path).is_success for path in PROBES)
    with called_from(peer, local_only=True) as api:
        ok(api.get("/models"))
    with called_from(peer, api_key="sesame") as api:
        ok(api.get("/models", headers=KEY | {"x-forwarded-for": "192.0.2.8"}))


@pytest.mark.parametrize("peer", ["127.0.0.1", "127.8.0.1", "::1", "::ffff:127.0.0.1", None])
def test_this_machine_needs_no_key(peer):
    with called_from(peer) as api:
        ok(api.get("/models"))


def test_an_unknown_peer_of_a_public_address_is_refused():
    with called_from(None, base_url="http://192.0.2.1") as api:
        refused(api.get("/models"), "foreign_peer", status=403)


@pytest.mark.parametrize(("settings", "start"), [({}, "http://localhost"), ({"api_key": "sesame"}, "")])
def test_links_are_percent_encoded_and_name_no_scheme_when_there_is_a_key(settings, start):
    with running(**settings) as api:
        api.headers.update(KEY)
        api.train({"x": [[3, 3], [4, 3], [1, 1]], "y": ["ü&", "ü&", "a"]}, fields={"name": "Größe 名"})
        path = "/models/Gr%C3%B6%C3%9Fe%20%E5%90%8D/trace"
        first = api.get(path, params={"format": "csv", "limit": 1, "label": "ü&"})
        assert first.links["next"]["url"] == f"{start}{path}?format=csv&limit=1&label=%C3%BC%26&offset=1"
        assert api.get(first.links["next"]["url"]).text.splitlines()[1].startswith("2,")
        assert ok(api.get(path, params={"offset": 1, "limit": 1}))["next"] == f"{start}{path}?limit=1&offset=2"
        assert api.get("/models/?limit=1", follow_redirects=False).headers["location"] == "/models?limit=1"


@pytest.mark.parametrize("prefix", ["/ml", "/a/größe", "/model", "/models"])
@pytest.mark.parametrize("is_stripped", [False, True])
def test_everything_works_under_a_prefix(prefix, is_stripped):
    public = quote(prefix)
    base = "" if is_stripped else public
    with running(api_key="sesame", root_path=f"{prefix}/") as api:
        for path in *PROBES, "/", "/docs", "/static/playground/main.js", "/static/swagger/swagger-ui.css":
            assert api.get(base + path, follow_redirects=False).status_code == 200, path
        assert ok(api.get(f"{base}/openapi.json"))["servers"] == [{"url": prefix}]
        refused(api.get(f"{base}/models"), "unauthorized", status=401)
        assert list(ok(api.get(f"{base}/v2/models/none"), 401)) == ["error"]
        api.headers.update(KEY)
        created = api.post(f"{base}/models", json=QUICK)
        path = f"/models/{ok(created, 201)['id']}"
        assert created.headers["location"] == public + path
        assert ok(api.post(f"{base}{path}/predict", json={"x": [[4, 3]]}))["predictions"][0]["score"] == 4
        following = ok(api.get(f"{base}{path}/trace?limit=1"))["next"]
        assert (
            urljoin("https://models.example/", following)
            == f"https://models.example{public}{path}/trace?limit=1&offset=1"
        )
        assert ok(api.get(base + following))["steps"][0]["step"] == 2


def test_the_bare_prefix_leads_to_the_playground():
    with running(api_key="sesame", root_path="ml") as api:
        assert api.get("/ml", follow_redirects=False).headers["location"] == "/ml/"


def test_a_prefix_is_not_a_url():
    with pytest.raises(ValidationError, match="only a path"):
        Settings(root_path="https://models.example/ml")


def test_every_route_refuses_a_query_parameter_that_it_lacks():
    with running() as api:
        model = api.train()
        for path, methods in ok(api.get("/openapi.json"))["paths"].items():
            for method in methods:
                response = api.request(method, path.format(id=model["id"], version=1), params={"treshold": 0.3})
                assert response.status_code == (400 if path.startswith("/v2") else 422), (method, path)
                assert "treshold" in response.text
        refused(api.get(f"/models/{model['id']}/trace?limt=1"), "invalid_request", "'limt'", "'limit'", "'label'")
        assert api.get("/?from=newsletter").is_success
