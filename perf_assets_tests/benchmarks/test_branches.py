import os

import pytest

from perf_assets.benchmarks.branches import ci_branch
from perf_assets.benchmarks.model import Run


@pytest.mark.parametrize(
    ("variables", "branch"),
    [
        ({}, None),
        ({"GITHUB_REF": "refs/heads/release/2.0", "GITHUB_HEAD_REF": ""}, "release/2.0"),
        ({"GITHUB_REF": "refs/pull/7/merge", "GITHUB_HEAD_REF": "fix", "GITHUB_BASE_REF": "main"}, "fix"),
        ({"GITHUB_REF": "refs/pull/7/merge", "GITHUB_HEAD_REF": "main", "GITHUB_BASE_REF": "main"}, "fork:main"),
        ({"GITHUB_REF": "refs/tags/v1"}, None),
        ({"CI_COMMIT_BRANCH": "main"}, "main"),
        ({"BRANCH_NAME": "PR-7", "CHANGE_BRANCH": "fix", "CHANGE_TARGET": "main"}, "fix"),
        ({"BUILD_SOURCEBRANCH": "refs/pull/7/merge", "SYSTEM_PULLREQUEST_SOURCEBRANCH": "refs/heads/fix"}, "fix"),
        ({"BUILDKITE_BRANCH": "main", "BUILDKITE_PULL_REQUEST_BASE_BRANCH": ""}, "main"),
        ({"BUILDKITE_BRANCH": "v1", "BUILDKITE_TAG": "v1"}, None),
    ],
)
def test_the_branch_comes_from_the_variables_of_ci(monkeypatch, variables, branch):
    monkeypatch.setattr(os, "environ", variables)
    assert ci_branch() == branch


def test_a_named_environment_keeps_its_id_when_the_hardware_changes():
    small, large = (Run("id", "suite", "1", environment={"cores": cores}) for cores in (2, 4))
    assert small.environment_id != large.environment_id
    small.environment_name = large.environment_name = "ci"
    assert small.environment_id == large.environment_id == "ci"
