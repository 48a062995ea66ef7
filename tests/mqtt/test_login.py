"""Passwords, certificates and access lists, against Mosquitto."""

import shutil
import socket
import ssl
import subprocess

import pytest
from pydantic import ValidationError

from enosed.errors import BadInput, Failure
from enosed.mqtt import check, client
from enosed.mqtt.settings import MqttSettings
from support.broker import MOSQUITTO, Broker
from support.stage import until

SECRET = "p#ss wörd"
needs_mosquitto = pytest.mark.skipif(not (MOSQUITTO and shutil.which("openssl")), reason="needs Mosquitto and openssl")


async def try_broker(settings, *sources):
    if problems := await check.check_broker(settings, "kitchen", sources):
        raise Failure(" ".join(problems))


@pytest.fixture
def guarded(tmp_path):
    (acl := tmp_path / "acl").write_text("user nose\ntopic readwrite #\nuser guest\ntopic read #\n")
    (passwords := tmp_path / "passwords").write_text(f"nose:{SECRET}\nguest:{SECRET}\n")
    subprocess.run(["mosquitto_passwd", "-U", passwords], check=True, capture_output=True)
    with Broker(f"password_file {passwords}", f"acl_file {acl}") as broker:
        yield broker


@needs_mosquitto
async def test_a_corrected_password_file_is_taken_up_and_never_logged(guarded, stage, tmp_path, logged):
    (file := tmp_path / "password").write_text("mistyped\n")
    stage.clock.speed = 1000
    async with stage.linked(guarded.port, username="nose", password_file=file) as link:
        await until(lambda: "refused the login" in link.problem)
        file.write_bytes(f"\ufeff{SECRET}\r\n".encode())  # as Notepad saves it
        await until(lambda: link.problem is None)
    assert "mistyped" not in str(logged) and SECRET not in str(logged)


@needs_mosquitto
async def test_the_password_can_be_a_systemd_credential(guarded, tmp_path, monkeypatch):
    settings = MqttSettings(port=guarded.port, username="nose")
    with pytest.raises(Failure, match="refused the login"):
        await try_broker(settings)
    (tmp_path / "mqtt-password").write_text(f"{SECRET}\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    await try_broker(settings)
    await try_broker(settings.model_copy(update={"password_file": tmp_path / "out of reach"}))


@needs_mosquitto
async def test_an_access_list_that_drops_our_messages_is_reported(guarded, monkeypatch):
    monkeypatch.setattr(check, "ECHO_WITHIN", 0.1)
    with pytest.raises(Failure, match="access list"):
        await try_broker(MqttSettings(port=guarded.port, username="guest", password=SECRET))


@needs_mosquitto
async def test_tls_checks_the_broker_and_can_show_a_certificate(tmp_path, monkeypatch):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=localhost"
    subprocess.run([*request.split(), "-keyout", key, "-out", cert], check=True, capture_output=True)
    lines = [f"cafile {cert}", f"certfile {cert}", f"keyfile {key}", "require_certificate true"]
    with Broker("allow_anonymous true", *lines) as broker:
        good = MqttSettings(host="localhost", port=broker.port, tls=True, ca_file=cert, cert_file=cert, key_file=key)
        await try_broker(good)
        for wrong in ({"ca_file": None}, {"host": "127.0.0.1"}):
            with pytest.raises(Failure, match="is not trusted"):
                await try_broker(good.model_copy(update=wrong))
        with monkeypatch.context() as patch, pytest.raises(Failure, match="tls"):
            patch.setattr(client, "TIMEOUT", 0.2)
            await try_broker(MqttSettings(port=broker.port))
        with pytest.raises(Failure, match=r"key\.pem: cannot load"):
            await try_broker(good.model_copy(update={"ca_file": key}))


@needs_mosquitto
async def test_an_authority_made_by_mosquittos_recipe_is_trusted(tmp_path, monkeypatch):
    def strict(**keys):  # as Python does from 3.13 on
        context = default_context(**keys)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    default_context = ssl.create_default_context
    monkeypatch.setattr(ssl, "create_default_context", strict)
    new = "req -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"
    for words in (
        f"{new} -x509 -extensions v3_ca -subj /CN=authority -keyout ca.key -out ca.crt",
        f"{new} -subj /CN=localhost -keyout server.key -out server.csr",
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt",
    ):
        subprocess.run(["openssl", *words.split()], cwd=tmp_path, check=True, capture_output=True)
    with Broker("allow_anonymous true", f"certfile {tmp_path}/server.crt", f"keyfile {tmp_path}/server.key") as broker:
        await try_broker(MqttSettings(host="localhost", port=broker.port, tls=True, ca_file=tmp_path / "ca.crt"))
        with socket.create_connection(("127.0.0.1", broker.port)) as line, pytest.raises(ssl.SSLCertVerificationError):
            strict(cafile=tmp_path / "ca.crt").wrap_socket(line, server_hostname="localhost")


def test_a_missing_password_file_is_named_and_an_unlocked_copy_needs_none(tmp_path):
    settings = MqttSettings(username="nose", password_file=tmp_path / "password")
    with pytest.raises(BadInput, match="password: cannot read"):
        settings.unlocked().read_password()
    settings.password_file.write_text(SECRET)
    unlocked = settings.unlocked()
    settings.password_file.unlink()
    assert unlocked.read_password() == SECRET and SECRET not in repr(unlocked)


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"password": SECRET}, "needs a username"),
        ({"username": "a", "password": SECRET, "password_file": "b"}, "not both"),
        ({"ca_file": "ca.pem"}, "tls = true"),
        ({"host": "mqtt://broker"}, "only a host name"),
        ({"host": "broker:1883"}, "port has its own key"),
        ({"host": "broker..local"}, "only a host name"),
        ({"node": "a/b"}, "letters"),
        ({"discovery_prefix": "ha/#"}, "wildcards"),
    ],
)
def test_settings_that_cannot_work_are_refused_without_showing_the_password(keys, complaint):
    with pytest.raises(ValidationError, match=complaint) as refusal:
        MqttSettings(**keys)
    assert SECRET not in str(refusal.value)
