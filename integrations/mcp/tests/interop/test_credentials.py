"""Credentials are made here by other libraries than the gateway's, and proofs from the format's description."""

import base64
import hashlib
import json
import os
import time
from pathlib import Path

import cbor2
import jwt
import pytest
import requests
from authlib.integrations.requests_client import OAuth2Session
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from mcp import Client
from mcp.client.oauth import ClientCredentialsAuth
from support import (
    Json,
    bearer,
    call,
    can_send,
    gateway,
    holders,
    journal,
    message,
    post,
    ran,
    read_secret,
    run,
    sha256,
)

OAUTH = f"""
oauth.key = "oauth.pem"
oauth.scopes = {{ "tools:read" = 2, "tools:write" = 0 }}
agents.ann.client_secret_sha256 = "{sha256("secret")}"
agents.ann.scopes = ["tools:read", "tools:write"]
"""
URL = 'url = "https://gateway.example"\n'
AUDIENCE = "https://gateway.example/mcp"


@pytest.fixture(autouse=True)
def signing_key(desk: None) -> None:
    run("agent-authz", "key", "oauth.pem")


def assert_refused_and_journaled(responses: list[tuple[requests.Response, str]]) -> None:
    refusals = sorted((it for it in journal() if it["event"] == "refusal"), key=lambda record: record["time_us"])
    for (response, why), record in zip(responses, refusals, strict=True):
        assert response.status_code == 401 and "WWW-Authenticate" in response.headers, (why, response.text)
        assert why in response.json()["error_description"] and why in record["reasons"][0]


def ask_for_token(origin: str, client: tuple[str, str] = ("ann", "secret"), **form: str) -> requests.Response:
    return requests.post(f"{origin}/oauth/token", {"grant_type": "client_credentials"} | form, auth=client)


@pytest.mark.anyio
async def test_the_official_client_discovers_the_issuer_and_calls_a_tool() -> None:
    with gateway(OAUTH) as origin:
        url = f"{origin}/mcp"
        auth = ClientCredentialsAuth(url, issuer=origin, client_id="ann", client_secret="secret", scopes=["tools:read"])
        async with Client(url, auth=auth) as client:
            assert "send" not in {tool.name for tool in (await client.list_tools()).tools}
            assert await call(client, "read", path="README.md") == "# Notes\n"


@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post"])
def test_authlib_gets_tokens_whose_scopes_are_rings_of_one_session(method: str) -> None:
    with gateway(OAUTH) as origin:
        metadata = requests.get(f"{origin}/.well-known/oauth-authorization-server").json()
        session = OAuth2Session("ann", "secret", token_endpoint_auth_method=method)
        reader, writer = (
            session.fetch_token(metadata["token_endpoint"], grant_type="client_credentials", scope=scope)[
                "access_token"
            ]
            for scope in ("tools:read", "tools:write")
        )
        key = jwt.PyJWKClient(metadata["jwks_uri"]).get_signing_key_from_jwt(reader)
        assert jwt.decode(reader, key, ["EdDSA"], audience=f"{origin}/mcp", issuer=origin)["scope"] == "tools:read"
        assert not can_send(origin, reader) and can_send(origin, writer)
        read_secret(origin, reader)
        assert not can_send(origin, writer)


def test_a_bad_access_token_is_refused_and_journaled() -> None:
    with gateway(URL + OAUTH, "--listen 0 --state state --allow-anonymous") as origin:
        token = ask_for_token(origin).json()["access_token"]
        claims, key = jwt.decode(token, options={"verify_signature": False}), Path("oauth.pem").read_text()

        def forge(key: object = key, algorithm: str = "EdDSA", typ: str = "at+jwt", **changes: object) -> str:
            return jwt.encode(claims | changes, key, algorithm, {"typ": typ})

        assert can_send(origin, forge())
        public = load_pem_private_key(key.encode(), None).public_key().public_bytes_raw()
        responses = [
            (post(origin, bad, "send"), why)
            for bad, why in [
                (forge(exp=int(time.time()) - 2), "expired"),
                (forge(aud="https://other.example/mcp"), "another audience"),
                (forge(public, "HS256"), "wrong algorithm"),
                (forge(None, "none"), "algorithm"),
                (forge(ed25519.Ed25519PrivateKey.generate()), "signature"),
                (forge(typ="JWT"), "not an access token"),
                (forge(sub="gone"), "no longer known"),
                (forge(scope="admin"), "no longer granted"),
                ("guess", "unknown"),
            ]
        ]
        responses.append((ask_for_token(origin, ("ann", "guess")), "secret is unknown"))
        OAuth2Session("ann", "secret").revoke_token(f"{origin}/oauth/revoke", token).raise_for_status()
        with gateway(URL + OAUTH) as another:
            responses.append((post(another, token, "send"), "revoked"))
        for form, error in [
            ({"scope": "admin"}, "invalid_scope"),
            ({"grant_type": "password"}, "unsupported_grant_type"),
            ({"resource": "https://other.example"}, "invalid_target"),
        ]:
            assert ask_for_token(origin, **form).json()["error"] == error
    assert_refused_and_journaled(responses)
    assert Path("ws/received.log").read_text().count('"tools/call"') == 1


def test_a_client_that_asks_for_every_advertised_scope_gets_its_own() -> None:
    with gateway(URL + OAUTH.replace(', "tools:write"]', "]")) as origin:
        every = requests.get(f"{origin}/.well-known/oauth-protected-resource/mcp").json()["scopes_supported"]
        answer = ask_for_token(origin, scope=" ".join(every), resource="HTTPS://Gateway.Example/mcp").json()
        assert len(every) == 2 and answer["scope"] == "tools:read"
        assert not can_send(origin, answer["access_token"])


def test_the_challenge_names_an_error_only_for_a_credential() -> None:
    with gateway(OAUTH) as origin:
        assert 'error="invalid_token"' in post(origin, "guess", "send").headers["WWW-Authenticate"]
        assert "error" not in requests.post(f"{origin}/mcp").headers["WWW-Authenticate"]


def test_asking_for_tokens_is_rate_limited() -> None:
    with gateway(OAUTH + "limits.requests_per_second = 1") as origin:
        assert {ask_for_token(origin).status_code for _ in range(20)} == {200, 429}


def test_registration_is_off_by_default_and_makes_no_new_identity() -> None:
    def register(token: str, **application: object) -> requests.Response:
        return requests.post(f"{origin}/oauth/register", json=application, headers=bearer(token))

    access = OAUTH + holders("agents", "ann")
    with gateway(access) as origin:
        assert "registration" not in requests.get(f"{origin}/.well-known/oauth-authorization-server").text
        assert register("ann").status_code == 404
    access += "oauth.registration = true"
    with gateway(access) as origin:
        assert [register("guess").status_code, register("ann", scope="admin").status_code] == [401, 400]
        client = register("ann", scope="tools:write").json()
        credentials = client["client_id"], client["client_secret"]
        token = ask_for_token(origin, credentials).json()["access_token"]
        assert can_send(origin, token)
        read_secret(origin, "ann")
        assert not can_send(origin, token)
        assert [register("ann").status_code for _ in range(64)] == [201] * 63 + [403]
    with gateway(access.replace(sha256("ann"), sha256("replaced"))) as origin:
        assert ask_for_token(origin, credentials).status_code == 401


def prove(token: str, key: str, body: bytes) -> str:
    def encode(data: bytes) -> str:
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    link = json.loads(run("agent-authz", "token", "inspect", token))[-1]["id"]
    fields = b"".join(len(field).to_bytes(8, "big") + field for field in (b"POST /mcp", body))
    digest = hashlib.sha256(b"captoken/call/1\0" + fields).digest()
    payload = cbor2.dumps([bytes.fromhex(link), digest, os.urandom(16), int(time.time())])
    signature = load_pem_private_key(Path(key).read_bytes(), None).sign(b"captoken/proof/1\0" + payload)
    return f"capproof_v1.{encode(payload)}.{encode(signature)}"


def test_a_capability_token_binds_its_holder_and_needs_a_fresh_proof() -> None:
    root, holder, helper = (run("agent-authz", "key", name) for name in ("root", "holder", "helper"))

    def mint(audience: str = AUDIENCE, more: str = "") -> str:
        terms = f"--key root --to {holder} --may-do file:read:** --may-do net:* --may-delegate net:example.com {more}"
        return run("agent-authz", "token", "mint", "--audience", audience, *terms.split())

    def send(token: str, key: str, url: str = "https://example.com") -> requests.Response:
        return signed(token, key, *message("send", url=url))

    def signed(token: str, key: str, headers: dict[str, str], body: bytes) -> requests.Response:
        proof = {"Captoken-Proof": prove(token, key, body)}
        return requests.post(f"{origin}/mcp", body, headers=headers | bearer(token) | proof)

    access, token, brief = URL + f'capability_roots = ["{root}"]', mint(), mint(more="--lifetime 1s")
    brief_is_over = time.time() + 7
    child = run(
        "agent-authz", "token", "delegate", token, *f"--key holder --to {helper} --may-do net:example.com".split()
    )
    with gateway(access) as origin, gateway(access) as another:
        first = send(child, "helper")
        assert ran(first) and not ran(send(child, "helper", "https://other.example"))
        assert ran(signed(token, "holder", *message("read", path=".env")))
        assert not ran(send(child, "helper")), "delegating to a new key must not shed a label"

        headers, body = first.request.headers, first.request.body
        responses = [
            (requests.post(f"{another}/mcp", body, headers=headers), "used"),
            (requests.post(f"{origin}/mcp", body.replace(b".com", b".org"), headers=headers), "another"),
            (post(origin, token, "send"), "Captoken-Proof"),
            (send(token, "helper"), "not by this key"),
            (send(mint("https://other.example/mcp"), "holder"), "other.example"),
        ]
        link = json.loads(run("agent-authz", "token", "inspect", token))[0]["id"]
        requests.post(f"{another}/revoke", link, headers=bearer("operator")).raise_for_status()
        responses.append((send(child, "helper"), "revoked"))
        time.sleep(max(0, brief_is_over - time.time()))
        responses.append((send(brief, "holder"), "expired"))
    assert_refused_and_journaled(responses)


def test_a_supervisors_assertions_name_identities() -> None:
    spiffe, oidc = ec.generate_private_key(ec.SECP256R1()), rsa.generate_private_key(65537, 2048)

    def publish(name: str, algorithm: str, key: ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey, **more: str) -> None:
        public = jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True)
        unusable = [{"kty": "OKP", "crv": "X448", "x": "AA"}, {"kty": "AKP"}, public | {"kid": "two", "key_ops": []}]
        Path(name).write_text(json.dumps({"keys": [*unusable, public | more]}))

    def claims(**given: object) -> Json:
        every = {"sub": "spiffe://example.org/agent/1", "aud": [AUDIENCE], "exp": int(time.time()) + 60} | given
        return {name: value for name, value in every.items() if value is not None}

    publish("bundle.json", "ES256", spiffe, use="jwt-svid")
    publish("jwks.json", "RS256", oidc, alg="RS256", kid="one")
    access = """
    supervisors.spire = { keys = "bundle.json", subjects = ["spiffe://example.org/agent/*"] }
    [supervisors.ci]
    keys = "jwks.json"
    issuer = "https://ci.example"
    subjects = ["job"]
    ring = 2
    single_use = true
    """
    with gateway(URL + access) as origin:
        one, two = (jwt.encode(claims(sub=f"spiffe://example.org/agent/{n}"), spiffe, "ES256") for n in (1, 2))
        read_secret(origin, one)
        assert not can_send(origin, one) and can_send(origin, two)
        job = claims(sub="job", iss="https://ci.example")
        used = jwt.encode(job, oidc, "RS256", {"kid": "one"})
        assert not can_send(origin, used)
        responses = [
            (post(origin, bad, "send"), why)
            for bad, why in [
                (used, "used before"),
                (jwt.encode(job, oidc, "PS256"), "wrong algorithm"),
                (jwt.encode(job, oidc, "RS256", {"kid": "two"}), "unknown key"),
                (jwt.encode(job | {"iss": "https://other.example"}, oidc, "RS256"), "no supervisor"),
                (jwt.encode(claims(sub="spiffe://example.org/admin"), spiffe, "ES256"), "no supervisor"),
                (jwt.encode(claims(), oidc, "RS256"), "wrong algorithm"),
                (jwt.encode(claims(exp=int(time.time()) - 60), spiffe, "ES256"), "expired"),
                (jwt.encode(claims(aud="https://other.example"), spiffe, "ES256"), "another audience"),
                (jwt.encode(claims(aud=None), spiffe, "ES256"), "lacks"),
            ]
        ]
        publish("bundle.json", "ES256", ec.generate_private_key(ec.SECP256R1()))
        responses.append((post(origin, two, "send"), "signature"))
    assert_refused_and_journaled(responses)
