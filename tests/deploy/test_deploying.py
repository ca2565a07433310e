import json
import re
import socket
import subprocess
import urllib.parse
import urllib.request

import pytest

from support.programs import BIN, EXAMPLES, ROOT, SANITIZED, need_program, run, write
from support.serving import SENTENCE, SENTENCE_LABELS, request_for, wait_for


def test_a_real_prometheus_scrapes_it_and_evaluates_every_alert(tmp_path, entities, serve):
    server = serve("--models", entities)
    compose = ROOT / "deploy/compose"
    alerts = write(tmp_path / "alerts.yml", (compose / "alerts.yml").read_text())
    settings = (compose / "prometheus.yml").read_text().replace("15s", "200ms")
    config = write(
        tmp_path / "p.yml", settings.replace("chaintag:8080", f"127.0.0.1:{server.http_port}")
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    flags = [f"--config.file={config}", f"--web.listen-address={address}"]

    def ask(path):
        server.tag(request_for(SENTENCE, confidence=True))
        try:
            return json.load(urllib.request.urlopen(f"http://{address}/api/v1/{path}"))["data"]
        except OSError:
            return {}

    with subprocess.Popen([need_program("prometheus"), *flags], cwd=tmp_path, stderr=-3) as monitor:
        try:
            rules = wait_for(lambda: ask("rules").get("groups"))[0]["rules"]
            assert len(rules) == alerts.read_text().count("- alert:")
            for rule in rules:
                # Without its threshold, a rule must find the series that it is about.
                query = urllib.parse.quote(re.sub(r" (==|>|<) [\d.]+$", "", rule["query"]))
                wait_for(lambda query=query: ask(f"query?query={query}").get("result"))
        finally:
            monitor.terminate()


def test_applying_the_manifests_trains_nothing():
    folder = ROOT / "deploy/kubernetes"
    applied = re.findall(r"- (\S+\.yaml)", (folder / "kustomization.yaml").read_text())
    assert applied and not [name for name in applied if "kind: Job" in (folder / name).read_text()]


@pytest.mark.skipif(SANITIZED, reason="a plain program cannot link the sanitized library")
def test_outside_projects_train_and_tag_through_the_installed_library(tmp_path):
    run("cmake", "--install", BIN.parent, "--prefix", tmp_path / "prefix")
    assert 0 < len(list((tmp_path / "prefix").rglob("*.h"))) <= 20
    cache = (BIN.parent / "CMakeCache.txt").read_text()
    built_with = dict(re.findall(r"^(CMAKE_\w+):\w+=(.*)", cache, re.MULTILINE))
    settings = [
        f"-DCMAKE_CXX_COMPILER={built_with['CMAKE_CXX_COMPILER']}",
        f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix;{built_with.get('CMAKE_PREFIX_PATH', '')}",
    ]
    for name in ("embed", "embed-training"):
        folders = ["-S", EXAMPLES / name, "-B", tmp_path / name]
        run(
            built_with["CMAKE_COMMAND"],
            *folders,
            "-G",
            "Ninja",
            *settings,
            env={"PATH": "/usr/bin"},
        )
        run(built_with["CMAKE_COMMAND"], "--build", tmp_path / name, env={"PATH": "/usr/bin"})
    model = tmp_path / "m.ctag"
    run(tmp_path / "embed-training/embed-training", EXAMPLES / "entities/train.txt", model)
    assert run(tmp_path / "embed/embed", model, SENTENCE).stdout.split()[1::2] == SENTENCE_LABELS
    assert "grpc" not in run("ldd", tmp_path / "embed/embed").stdout
