"""The branch that a CI job builds."""

from unicodedata import normalize

from perf_assets.settings import variable

# A pull request's source and target branch.
PULL_REQUEST_VARIABLES = (
    ("GITHUB_HEAD_REF", "GITHUB_BASE_REF"),
    ("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"),  # GitLab
    ("CHANGE_BRANCH", "CHANGE_TARGET"),  # Jenkins
    ("SYSTEM_PULLREQUEST_SOURCEBRANCH", "SYSTEM_PULLREQUEST_TARGETBRANCH"),  # Azure Pipelines
    ("BUILDKITE_BRANCH", "BUILDKITE_PULL_REQUEST_BASE_BRANCH"),
    ("BITBUCKET_BRANCH", "BITBUCKET_PR_DESTINATION_BRANCH"),
)
BRANCH_VARIABLES = ("GITHUB_REF", "CI_COMMIT_BRANCH", "BUILD_SOURCEBRANCH", "CIRCLE_BRANCH", "BRANCH_NAME")
# Buildkite and Jenkins give a tag's name as the branch.
TAG_VARIABLES = ("BUILDKITE_TAG", "TAG_NAME")


def ci_branch() -> str | None:
    """The branch that the CI service's variables name; None outside CI, and for a tag."""
    if any(map(variable, TAG_VARIABLES)):
        return None
    for source_variable, target_variable in PULL_REQUEST_VARIABLES:
        if source := _branch(source_variable):
            # A pull request from a fork's `main` must not join the history of ours.
            return f"fork:{source}" if source == _branch(target_variable) else source
    return next(filter(None, map(_branch, BRANCH_VARIABLES)), None)


def _branch(name: str) -> str | None:
    ref = variable(name)
    return None if not ref or ref.startswith("refs/tags/") else normalize("NFC", ref.removeprefix("refs/heads/"))
