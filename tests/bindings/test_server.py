"""`faceloc serve`, as DeepStack's own client, the tools for OpenAPI and Prometheus, and its manual use it."""

import configparser
import contextlib
import json
import os
import re
import shlex
import subprocess
import sys

import deepstack.core as deepstack
import jsonschema
import openapi_spec_validator
import pytest
import requests
from conftest import BUILT, FIXTURES, ROOT, WEIGHTS, run
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families

# Without the published weights of YuNet and SFace, dlib's stand in.
PUBLISHED = ["yunet_n_dynamic.onnx", "face_recognition_sface_2021dec_int8bq.onnx"]
HAS_PUBLISHED = all((WEIGHTS.parent / name).exists() for name in PUBLISHED)
MODELS = [] if HAS_PUBLISHED else ["--model=cnn", "--encoder=dlib"]

KEY = "a key of the test's"
EILEEN = (ROOT / "samples/astronaut.jpg").read_bytes()
EILEEN_AGAIN = (FIXTURES / "face.png").read_bytes()
GRACE = (ROOT / "samples/grace_hopper.jpg").read_bytes()
MANUAL = dict(part.split("\n", 1) for part in (ROOT / "docs/server.md").read_text().split("\n## ")[1:])


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@contextlib.contextmanager
def serving(*arguments, program=(BUILT / "faceloc",), **environment):
    """Gives the port of a server, which has to end well on SIGTERM."""
    command = [*program, *arguments, "--port=0", *MODELS]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as server:
        try:
            yield next(int(line.rsplit(":", 1)[1]) for line in server.stderr if "listening on" in line)
        finally:
            server.terminate()
        assert server.wait(60) == 0


def client(port, key=KEY):
    return deepstack.DeepstackFace(ip="127.0.0.1", port=port, api_key=key, timeout=60)


def test_deepstacks_client_detects_registers_recognizes_and_lists():
    with serving("serve", "--known=people", f"--api-key={KEY}") as port:
        faces = client(port)
        (found,) = faces.detect(EILEEN)
        assert found["x_min"] < 220 < found["x_max"] and found["y_min"] < 120 < found["y_max"]
        assert 0.45 < found["confidence"] <= 1
        assert faces.get_registered_faces() == []
        assert faces.register("Eileen Collins", EILEEN) == "face added"
        assert faces.get_registered_faces() == ["Eileen Collins"]

        known = deepstack.get_recognized_faces(faces.recognize(EILEEN_AGAIN))
        assert list(known) == ["Eileen Collins"] and 75 < known["Eileen Collins"] < 100
        assert [(face["userid"], face["confidence"]) for face in faces.recognize(GRACE)] == [("unknown", 0)]
        with pytest.raises(deepstack.DeepstackException, match="400"):
            faces.register("Nobody", (FIXTURES / "samples/expected.png").read_bytes())
        with pytest.raises(deepstack.DeepstackException, match="401"):
            client(port, "").detect(EILEEN)

        # The client has no calls for these two, and its users post them like this.
        url = f"http://127.0.0.1:{port}/v1/vision/face"
        pair = {"image1": EILEEN, "image2": EILEEN_AGAIN}
        assert requests.post(f"{url}/match", files=pair, data={"api_key": KEY}).json()["similarity"] > 0.75
        assert requests.post(f"{url}/delete", data={"userid": "Eileen Collins", "api_key": KEY}).json()["success"]
        assert faces.get_registered_faces() == [] and os.listdir("people") == []


def close_objects(schema):
    """Makes each plain object refuse the fields that it does not list."""
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else []:
        close_objects(part)
    if isinstance(schema, dict) and "properties" in schema:
        schema["additionalProperties"] = False


def test_the_description_is_openapi_and_fits_the_answers():
    with serving("serve", "--known=people", "--landmarks=5") as port:
        url = f"http://127.0.0.1:{port}"
        description = requests.get(f"{url}/openapi.json").json()
        openapi_spec_validator.validate(description)
        schemas = description["components"]["schemas"]
        close_objects([schema for name, schema in schemas.items() if name not in ("Health", "Details", "Running")])

        def check(method, path, status=200, **request):
            answer = requests.request(method, url + path, **request)
            assert answer.status_code == status
            described = description["paths"][path][method]["responses"][str(status)]["content"]["application/json"]
            jsonschema.validate(answer.json(), described["schema"] | {"components": description["components"]})

        check("post", "/v1/vision/face/register", files={"image": EILEEN}, data={"userid": "Eileen"})
        for path in ["/v1/detect", "/v1/identify", "/v1/vision/face", "/v1/vision/face/recognize"]:
            check("post", path, files={"image": EILEEN[:-9000]})
            check("post", path, 400, files={"image": b"none"})
        check("post", "/v1/vision/face/match", files={"image1": EILEEN, "image2": GRACE})
        check("post", "/v1/vision/face/list")
        check("get", "/health")
        check("post", "/v1/vision/face/delete", data={"userid": "Eileen"})


def test_prometheus_reads_the_metrics_and_the_manual_has_each():
    # The command of the Python package serves too.
    with serving("serve", "--known=people", program=[sys.executable, "-m", "faceloc"]) as port:
        for body in [EILEEN, EILEEN, b"none"]:
            requests.post(f"http://127.0.0.1:{port}/v1/detect", data=body)
        families = list(text_string_to_metric_families(requests.get(f"http://127.0.0.1:{port}/metrics").text))
    samples = [sample for family in families for sample in family.samples]
    counts = {sample.labels["status"]: sample.value for sample in samples if sample.name == "faceloc_requests_total"}
    assert counts == {"200": 2, "400": 1}
    assert all(f"`{family.name}" in (ROOT / "docs/http.md").read_text() for family in families)


def examples(heading, language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL[heading], re.DOTALL)


def test_the_manuals_calls_with_curl():
    os.symlink(ROOT / "samples", "samples")
    start = re.search(r"\$ faceloc (.*)", MANUAL["Start it"])[1]
    with serving(*shlex.split(start)) as port:
        calls = examples("Call it with curl", "sh")[0].replace(":8000", f":{port}").splitlines()
        row, registered, named, _, health = (run("sh", "-c", call).stdout for call in calls)
    (shown,) = json.loads(examples("Call it with curl", "json")[0])["faces"]
    (face,) = json.loads(row)["faces"]
    assert {field: face[field] for field in shown} == pytest.approx(shown, abs=1e-4)
    assert json.loads(registered)["success"] and len(os.listdir("people/Eileen Collins")) == 1
    assert json.loads(named)["faces"][0]["name"] == "Eileen Collins"
    assert Image.open("public.jpg").size == (512, 512)
    assert json.loads(health)["device"] == "cpu"


def test_the_manuals_unit_starts_a_server_that_needs_its_key(tmp_path):
    unit = configparser.ConfigParser()
    unit.read_string(examples("Run it with systemd", "ini")[0])
    start = unit["Service"]["ExecStart"].replace("0.0.0.0", "127.0.0.1").replace("/var/lib", str(tmp_path))
    with serving(*shlex.split(start)[1:], FACELOC_API_KEY=KEY) as port:
        assert client(port).register("Grace", GRACE) == "face added"
        assert requests.post(f"http://127.0.0.1:{port}/v1/detect", data=GRACE).status_code == 401
    assert os.listdir("faceloc/people") == ["Grace"]
