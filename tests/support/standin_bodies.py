"""The stand-in's runs, jobs and releases, and the JSON that GitHub would give for each."""

import hashlib
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

REPO = "example-org/demo"
PAGE = f"https://github.com/{REPO}"
THEN = "2026-01-05T00:00:00Z"
EXIT = ("failure", "Process completed with exit code 1.")
NO_HEADER = "src/demo.c:3:10: fatal error: zstd.h: No such file or directory"


@dataclass
class Job:
    name: str
    conclusion: str | None = "success"  # None while it runs
    annotations: list = field(default_factory=list)  # of (level, message)
    log: str | None = ""  # None once it has expired, and empty if it was never written
    seconds: int = 300
    kept_from: int | None = None  # the attempt that ran it, if a re-run copied it
    id: int = 0
    run: "Run" = None
    attempt: int = 1


@dataclass
class Artifact:
    name: str
    files: dict = field(default_factory=dict)
    attempt: int = 1
    expired: bool = False
    expires_at: str = "2099-01-01T00:00:00Z"
    id: int = 0
    run: "Run" = None


@dataclass
class Run:
    id: int
    branch: str = "main"
    event: str = "push"
    sha: str = ""
    file: str = "wheels.yml"
    run_name: str | None = None  # what the workflow's `run-name` came to
    conclusion: str | None = None  # by default, what its jobs imply
    artifacts: list = field(default_factory=list)
    called: list = field(default_factory=list)  # of (path, sha, ref)
    attempts: list = field(default_factory=list)

    def __post_init__(self):
        self.sha = self.sha or hashlib.sha1(str(self.id).encode()).hexdigest()
        self.url = f"{PAGE}/actions/runs/{self.id}"
        self.name = self.run_name or self.file.partition(".")[0].title()
        self.workflow_id = sum(self.file.encode())

    def time(self, attempt, seconds=0):
        since = timedelta(days=self.id - 1001, hours=attempt, seconds=seconds)
        return f"{datetime(2026, 1, 5, tzinfo=UTC) + since:%Y-%m-%dT%H:%M:%SZ}"

    def jobs(self, attempt=0, every=False):
        return [j for jobs in self.attempts for j in jobs] if every else self.attempts[attempt - 1]


@dataclass
class Release:
    id: int
    tag: str
    files: list
    draft: bool = False


def log(*lines, image="20260101.1"):
    opening = ["Current runner version: '2.330.0'", "##[group]Runner Image"]
    opening += ["Image: ubuntu-22.04", f"Version: {image}", "##[endgroup]"]
    opening += ["##[group]Run pip wheel .", "pip wheel .", "##[endgroup]"]
    closing = ["Post job cleanup.", "Cleaning up orphan processes"]
    return "".join(f"2026-01-05T01:00:00.0000000Z {x}\n" for x in [*opening, *lines, *closing])


def green(name, **about):
    warning = ("warning", "ubuntu-latest pipelines will use ubuntu-24.04 soon.")
    return Job(name, "success", [warning], log("Successfully built demo"), **about)


def red(name, cause=NO_HEADER, **about):
    text = log(cause, f"##[error]{EXIT[1]}", image="20260108.1")
    return Job(name, "failure", [EXIT], text, **about)


def victim(name, culprit):
    notices = [f'The job was canceled because "{culprit}" failed.', "The operation was canceled."]
    text = log(f"##[error]{notices[1]}")
    return Job(name, "cancelled", [("failure", notice) for notice in notices], text, seconds=310)


def _links(url, names):
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


def _status(conclusion):
    return {"status": "completed" if conclusion else "in_progress", "conclusion": conclusion}


def _user(root):
    links = "avatar events followers following gists html organizations received_events repos"
    return _links(root, links + " starred subscriptions") | {
        "login": "example-org", "id": 1, "node_id": "O_1", "gravatar_id": "", "url": root,
        "type": "Organization", "site_admin": False,
    }  # fmt: skip


def _repository(root, private=False):
    links = (
        "archive assignees blobs branches collaborators comments commits compare contents "
        "contributors deployments downloads events forks git_commits git_refs git_tags hooks "
        "issue_comment issue_events issues keys labels languages merges milestones notifications "
        "pulls releases stargazers statuses subscribers subscription tags teams trees"
    )
    return _links(root, links) | {
        "id": 1, "node_id": "R_1", "name": "demo", "full_name": REPO, "owner": _user(root),
        "private": private, "description": None, "fork": False, "url": root, "html_url": PAGE,
    }  # fmt: skip


def workflow(root):
    return {
        "id": 1, "node_id": "W_1", "name": "Wheels", "path": ".github/workflows/wheels.yml",
        "state": "active", "created_at": THEN, "updated_at": THEN, "url": root,
        **_links(PAGE, "html badge"),
    }  # fmt: skip


def run(run, attempt, root, private):
    ends = {job.conclusion for job in run.jobs(attempt)}
    implied = next((end for end in (None, "failure", "cancelled") if end in ends), "success")
    url = f"{root}/actions/runs/{run.id}"
    return _status(run.conclusion or implied) | {
        "id": run.id, "node_id": f"WFR_{run.id}", "name": run.name,
        "display_title": run.run_name or f"Change {run.id - 1000}", "run_number": run.id - 1000,
        "run_attempt": attempt, "event": run.event, "head_branch": run.branch, "head_sha": run.sha,
        "path": f".github/workflows/{run.file}", "workflow_id": run.workflow_id,
        "check_suite_id": run.id, "check_suite_node_id": f"CS_{run.id}",
        "created_at": run.time(1), "run_started_at": run.time(attempt),
        "updated_at": run.time(attempt, 900), "url": url, "html_url": run.url,
        "pull_requests": [], "head_commit": None,
        "referenced_workflows": [
            {"path": f"{REPO}/{path}@{sha}", "sha": sha, "ref": ref}
            for path, sha, ref in run.called
        ],
        "repository": _repository(root, private), "head_repository": _repository(root, private),
        **_links(url, "jobs logs check_suite cancel rerun artifacts workflow"),
    }  # fmt: skip


def job(job, root):
    run, ran = job.run, job.kept_from or job.attempt
    start, end = run.time(ran, 20), run.time(ran, 20 + job.seconds) if job.conclusion else None
    steps = [("Set up job", "success", start), ("Build wheels", job.conclusion, end)]
    return _status(job.conclusion) | {
        "id": job.id, "node_id": f"CR_{job.id}", "name": job.name, "run_id": run.id,
        "run_attempt": job.attempt, "run_url": f"{root}/actions/runs/{run.id}",
        "workflow_name": run.name, "head_branch": run.branch,
        "head_sha": run.sha, "url": f"{root}/actions/jobs/{job.id}",
        "html_url": f"{run.url}/job/{job.id}", "check_run_url": f"{root}/check-runs/{job.id}",
        "created_at": run.time(job.attempt, 5), "started_at": start, "completed_at": end,
        "labels": ["windows-2022" if "windows" in job.name else "ubuntu-22.04"], "runner_id": 7,
        "runner_name": "GitHub Actions 7", "runner_group_id": 0, "runner_group_name": "Default",
        "steps": [
            _status(result) | {"name": name, "number": n, "started_at": start, "completed_at": at}
            for n, (name, result, at) in enumerate(steps, 1)
        ],
    }  # fmt: skip


def check_run(given, root):
    body = job(given, root)
    shared = "id node_id name head_sha html_url status conclusion started_at completed_at"
    return {name: body[name] for name in shared.split()} | {
        "url": body["check_run_url"], "details_url": body["html_url"], "external_id": "",
        "check_suite": {"id": given.run.id}, "app": None, "pull_requests": [],
        "output": {
            "title": None, "summary": None, "text": None,
            "annotations_count": len(given.annotations),
            "annotations_url": body["check_run_url"] + "/annotations",
        },
    }  # fmt: skip


def check_run_node(job):
    nodes = [
        {
            "annotationLevel": level.upper(), "title": "", "message": message, "path": ".github",
            "location": {"start": {"line": 1}},
        }
        for level, message in job.annotations
    ]  # fmt: skip
    page = {"pageInfo": {"hasNextPage": len(nodes) > 50}, "nodes": nodes[:50]}
    return {"databaseId": job.id, "annotations": page}


def annotation(pair):
    return {
        "annotation_level": pair[0], "title": "", "message": pair[1], "raw_details": "",
        "path": ".github", "blob_href": f"{PAGE}/blob/{'0' * 40}/.github", "start_line": 1,
        "end_line": 1, "start_column": None, "end_column": None,
    }  # fmt: skip


def artifact(artifact, root):
    run = artifact.run
    url, made = f"{root}/actions/artifacts/{artifact.id}", run.time(artifact.attempt, 200)
    return {
        "id": artifact.id, "node_id": f"A_{artifact.id}", "name": artifact.name,
        "size_in_bytes": 2_000_000, "url": url, "archive_download_url": f"{url}/zip",
        "expired": artifact.expired, "created_at": made, "updated_at": made,
        "expires_at": artifact.expires_at,
        "workflow_run": {"id": run.id, "head_branch": run.branch, "head_sha": run.sha},
    }  # fmt: skip


def pull(number, root, head, base, branch="main"):
    counts = "forks forks_count open_issues open_issues_count size stargazers_count watchers"
    flags = "has_downloads has_issues has_projects has_wiki has_pages archived disabled"
    repository = {
        **_repository(root), **_links(PAGE, "clone git ssh svn"), "default_branch": "main",
        **dict.fromkeys([*counts.split(), "watchers_count"], 0),
        **dict.fromkeys(flags.split(), False),
        **dict.fromkeys(["homepage", "language", "mirror_url", "license"]),
        **dict.fromkeys(["pushed_at", "created_at", "updated_at"], THEN),
    }  # fmt: skip
    url = f"{root}/pulls/{number}"
    related = "comments commits statuses html issue review_comments review_comment self"
    unset = "assignee body closed_at merge_commit_sha merged_at milestone auto_merge mergeable"
    sizes = "additions changed_files comments commits deletions review_comments"

    def side(ref, sha):
        return {"label": ref, "ref": ref, "sha": sha, "repo": repository, "user": _user(root)}

    return {
        **_links(url, "comments commits diff issue patch review_comment review_comments statuses"),
        **dict.fromkeys([*unset.split(), "merged_by"]), **dict.fromkeys(sizes.split(), 1),
        **dict.fromkeys(["locked", "merged", "maintainer_can_modify", "draft"], False),
        "id": number, "node_id": "PR_1", "number": number, "title": "Use zstd", "state": "open",
        "url": url, "html_url": f"{PAGE}/pull/{number}", "user": _user(root), "labels": [],
        "head": side("feature", head), "base": side(branch, base), "created_at": THEN,
        "updated_at": THEN, "author_association": "MEMBER", "mergeable_state": "unknown",
        "_links": {name: {"href": url} for name in related.split()},
    }  # fmt: skip


def release(release, root):
    url = f"{root}/releases/{release.id}"
    return _links(url, "assets upload tarball zipball") | {
        "id": release.id, "node_id": "RE_1", "name": release.tag, "tag_name": release.tag,
        "target_commitish": "main", "draft": release.draft, "prerelease": False, "url": url,
        "html_url": f"{PAGE}/releases/tag/{release.tag}", "author": _user(root),
        "created_at": THEN, "published_at": THEN,
        "assets": [asset(name, release, root) for name in release.files],
    }  # fmt: skip


def asset(name, release, root):
    return {
        "id": 1, "node_id": "RA_1", "name": name, "label": "", "state": "uploaded", "size": 1234,
        "content_type": "application/zip", "digest": "sha256:" + "ab" * 32, "download_count": 0,
        "url": f"{root}/releases/assets/1", "uploader": None, "created_at": THEN,
        "updated_at": THEN,
        "browser_download_url": f"{PAGE}/releases/download/{release.tag}/{name}",
    }  # fmt: skip
