"""No test builds the image. These hold the Dockerfile against the files that must agree with it."""

import re
import tomllib

from perf_assets_tests.deploy.chart import CODE_SERVER
from perf_assets_tests.support import ROOT

DOCKERFILE = (ROOT / "deploy" / "Dockerfile").read_text()


def test_what_is_copied_exists_and_is_all_that_the_build_is_sent():
    copied = {source for line in re.findall(r"^COPY (.+)", DOCKERFILE, re.MULTILINE) for source in line.split()[:-1]}
    ignored = (ROOT / "deploy" / "Dockerfile.dockerignore").read_text()
    assert copied == set(re.findall(r"^!(.+)", ignored, re.MULTILINE))
    assert [source for source in copied if not (ROOT / source).exists()] == []


def test_the_image_installs_the_extra_with_postgresql_storage():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert "dagster-postgres" in " ".join(extras[re.search(r"'\.\[(\w+)]'", DOCKERFILE)[1]])


def test_pods_run_as_the_images_user():
    assert "\nUSER {runAsUser}:{runAsGroup}\n".format(**CODE_SERVER["podSecurityContext"]) in DOCKERFILE
