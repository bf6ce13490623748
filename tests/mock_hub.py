"""A mock of the Hub's HTTP API on loopback, for the real huggingface_hub and datasets clients.

    with MockHub() as hub:
        token = hub.add_user("user1", orgs=["org"])
        repo = hub.add_repo("org/pages", {"data/test.parquet": b"..."}, gated=True)
        HfApi(endpoint=hub.url, token=token)        # or subprocess.run(..., env=hub.build_env(token))
        hub.get_repo("org/board", "space").files    # {path: bytes} at the head of main

Reading a public repo needs no token. Writing needs one whose user is, or belongs to, the repo's namespace.
"""

import base64
import hashlib
import json
import os
import re
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import yaml

API_ROUTE = re.compile(r"/api/(dataset|space|model)s/([^/]+/[^/]+)(?:/([\w-]+)(?:/([^/]+)(?:/(.*))?)?)?")
RESOLVE_ROUTE = re.compile(r"(/cdn)?(?:/(dataset|space)s)?/([^/]+/[^/]+)/resolve/([^/]+)/(.+)")
COMMIT_LIMIT_MESSAGE = "Too many commits to this repository (128 per hour). Retry in about 1 hour."


@dataclass
class MockRepository:
    id: str
    type: str = "dataset"
    private: bool = False
    gated: bool = False
    readers: set = field(default_factory=set)
    """Users outside the namespace who were granted access to a gated repo."""
    sdk: str | None = None
    secrets: dict = field(default_factory=dict)
    variables: dict = field(default_factory=dict)
    commits: dict = field(default_factory=dict)
    """Each commit's files, oldest first."""
    refs: dict = field(default_factory=dict)

    @property
    def head(self):
        return self.refs["main"]

    @property
    def files(self):
        return self.commits[self.head]

    def create_commit(self, changes, branch="main"):
        """Write the files, delete those given as None, and return the new commit."""
        files = {**self.commits.get(self.refs.get(branch), {}), **changes}
        commit = hashlib.sha1(uuid.uuid4().bytes).hexdigest()
        self.commits[commit] = {path: data for path, data in sorted(files.items()) if data is not None}
        self.refs[branch] = commit
        return commit


class MockHttpError(Exception):
    """Raised to end a request with an error."""

    def __init__(self, status, message, code=None, **body):
        headers = {"X-Error-Message": message} | ({"X-Error-Code": code} if code else {})
        self.response = status, {"error": message, **body}, headers


class MockHub:
    def __init__(self):
        self.repos = {}
        """By (type, id)."""
        self.tokens = {}
        """Each token's user."""
        self.orgs = {}
        """Each user's organisations."""
        self.outage = False
        """While true, every request gets 503."""
        self.broken_xet = False
        """While true, large files go through Xet in both directions, and its storage returns 404."""
        self.read_only = set()
        """The tokens that may not write."""
        self.commit_failures = []
        """For each of the next commits, a status to fail with, and whether the commit is made first."""
        self.rate_limited_commit_prefix = None
        """Commits whose message starts with this text get HTTP 429."""
        self.before_request = None
        """Called with (method, path), to simulate a conflict or an outage at a chosen moment."""
        self.requests = []
        """(method, path) of every request so far."""
        self.bytes_served = 0
        self.lock = threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), MockHubHandler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.outage = True
        self._server.shutdown()
        self._server.server_close()

    def add_user(self, name, orgs=()):
        token = f"hf_{uuid.uuid4().hex}"
        self.tokens[token], self.orgs[name] = name, list(orgs)
        return token

    def add_repo(self, repo_id, files=None, repo_type="dataset", **settings):
        repo = self.repos[repo_type, repo_id] = MockRepository(repo_id, repo_type, **settings)
        repo.create_commit(files or {})
        return repo

    def get_repo(self, repo_id, repo_type="dataset"):
        return self.repos[repo_type, repo_id]

    def build_env(self, token=None, **variables):
        """The environment of a process that is to use this Hub."""
        return {**os.environ, "HF_ENDPOINT": self.url, **({"HF_TOKEN": token} if token else {}), **variables}

    def get_repo_url(self, repo):
        return f"{self.url}/{'' if repo.type == 'model' else repo.type + 's/'}{repo.id}"


class MockHubHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self.hub = hub = self.server.hub
        url = urlsplit(self.path)
        self.query = parse_qs(url.query)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        self.user = hub.tokens.get(self.token)
        if hub.before_request:
            hub.before_request(self.command, url.path)
        with hub.lock:
            hub.requests.append((self.command, url.path))
            try:
                status, body, headers = self.route_request(url.path)
            except MockHttpError as error:
                status, body, headers = error.response
            if not isinstance(body, bytes):
                body, headers = json.dumps(body).encode(), {"Content-Type": "application/json", **headers}
            hub.bytes_served += 0 if self.command == "HEAD" else len(body)
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_POST = do_PUT = do_DELETE = do_GET

    def route_request(self, path):
        if self.hub.outage:
            raise MockHttpError(503, "Service unavailable")
        if path == "/api/whoami-v2":
            self.check_login()
            orgs = [{"type": "org", "name": org, "roleInOrg": "write"} for org in self.hub.orgs[self.user]]
            return (
                200,
                {"type": "user", "name": self.user, "orgs": orgs, "auth": {"accessToken": {"role": "write"}}},
                {},
            )
        if match := re.fullmatch(r"/xet-read-token|/api/\w+/([^/]+/[^/]+)/xet-write-token/.*", path):
            if match[1]:
                self.check_write(match[1])
            access = {"casUrl": f"{self.hub.url}/cas", "accessToken": "xet", "exp": 2**32}
            names = ("X-Xet-Cas-Url", "X-Xet-Access-Token", "X-Xet-Token-Expiration")
            return 200, access, dict(zip(names, access.values(), strict=True))
        if path == "/api/validate-yaml":
            return 200, {"errors": [], "warnings": []}, {}
        if path == "/api/repos/create":
            return 200, self.create_repo(json.loads(self.body)), {}
        if path == "/api/repos/delete":
            request = json.loads(self.body)
            repo = self.find_repo(request["type"], f"{request['organization']}/{request['name']}")
            self.check_write(repo.id)
            del self.hub.repos[repo.type, repo.id]
            return 200, {}, {}
        if match := API_ROUTE.fullmatch(path):
            repo_type, repo_id, action, revision, file_path = (unquote(part or "") for part in match.groups())
            if handler := getattr(self, "api_" + (action or "revision").replace("-", "_"), None):
                return 200, handler(self.find_repo(repo_type, repo_id), revision or "main", file_path), {}
        if match := RESOLVE_ROUTE.fullmatch(path):
            cdn, repo_type, repo_id, revision, file_path = (unquote(part or "") for part in match.groups())
            return self.serve_file(self.find_repo(repo_type or "model", repo_id), revision, file_path, cdn)
        raise MockHttpError(404, "The mock Hub has no such route")

    def is_namespace_member(self, repo_id):
        return self.user is not None and repo_id.split("/")[0] in (self.user, *self.hub.orgs[self.user])

    def check_login(self):
        if self.user is None:
            raise MockHttpError(401, "Invalid credentials in Authorization header")

    def check_write(self, repo_id):
        self.check_login()
        if not self.is_namespace_member(repo_id) or self.token in self.hub.read_only:
            raise MockHttpError(403, "You don't have the rights to write here")

    def check_gate(self, repo):
        if repo.gated and not self.is_namespace_member(repo.id) and self.user not in repo.readers:
            raise MockHttpError(403 if self.user else 401, "Access to this repo is restricted", "GatedRepo")

    def find_repo(self, repo_type, repo_id):
        """`repo_id` is case-insensitive."""
        repos = {(kind, name.lower()): repo for (kind, name), repo in self.hub.repos.items()}
        repo = repos.get((repo_type, repo_id.lower()))
        if repo is None or (repo.private and not self.is_namespace_member(repo.id)):
            raise MockHttpError(404 if self.user else 401, "Repository not found", "RepoNotFound")
        return repo

    def resolve_revision(self, repo, revision):
        commit = repo.refs.get(revision, revision)
        if commit not in repo.commits:
            raise MockHttpError(404, "Invalid rev id", "RevisionNotFound")
        return commit, repo.commits[commit]

    def create_repo(self, request):
        repo_id, repo_type = f"{request['organization'] or self.user}/{request['name']}", request.get("type", "model")
        self.check_write(repo_id)
        if repo := self.hub.repos.get((repo_type, repo_id)):
            raise MockHttpError(409, "You already created this repo", url=self.hub.get_repo_url(repo))
        private = request.get("visibility") == "private"
        repo = self.hub.add_repo(repo_id, {".gitattributes": b""}, repo_type, private=private, sdk=request.get("sdk"))
        for kind in ("secrets", "variables"):
            getattr(repo, kind).update({item["key"]: item["value"] for item in request.get(kind, [])})
        return {"url": self.hub.get_repo_url(repo)}

    def serve_file(self, repo, revision, path, cdn):
        self.check_gate(repo)
        commit, files = self.resolve_revision(repo, revision)
        if path not in files:
            error = MockHttpError(404, "Entry not found", "EntryNotFound")
            error.response[2]["X-Repo-Commit"] = commit
            raise error
        data = files[path]
        headers = {"ETag": f'"{compute_blob_id(data)}"', "X-Repo-Commit": commit, "Accept-Ranges": "bytes"}
        if path.endswith(".parquet") and self.hub.broken_xet:
            route = f"{self.hub.url}/xet-read-token"
            headers |= {"X-Xet-Hash": hashlib.sha256(data).hexdigest(), "X-Xet-Refresh-Route": route}
        if path.endswith(".parquet") and not cdn:  # the Hub sends large files from another address
            return 302, b"", {**headers, "Location": f"{self.hub.url}/cdn{self.path}", "X-Linked-Size": len(data)}
        if match := re.fullmatch(r"bytes=(\d*)-(\d*)", self.headers.get("Range", "")):
            first, last = match.groups()
            start = int(first) if first else max(0, len(data) - int(last))
            end = min(len(data), int(last) + 1) if first and last else len(data)
            if start >= len(data):
                raise MockHttpError(416, "Range not satisfiable")
            return 206, data[start:end], {**headers, "Content-Range": f"bytes {start}-{end - 1}/{len(data)}"}
        return 200, data, headers

    def api_revision(self, repo, revision, _):
        commit, files = self.resolve_revision(repo, revision)
        card = re.match(rb"---\r?\n(.*?)\n---", files.get("README.md", b""), re.DOTALL)
        siblings = [{"rfilename": path} for path in files]
        if "blobs" in self.query:
            siblings = [
                {"rfilename": path, "size": len(data), "blobId": compute_blob_id(data)} for path, data in files.items()
            ]
        info = {"id": repo.id, "sha": commit, "private": repo.private, "gated": repo.gated and "auto", "sdk": repo.sdk}
        return {**info, "siblings": siblings, "cardData": card and yaml.safe_load(card[1])}

    def api_auth_check(self, repo, mode, _):
        self.check_write(repo.id) if mode == "write" else self.check_gate(repo)
        return {}

    def api_tree(self, repo, revision, directory):
        prefix = f"{directory.strip('/')}/" if directory else ""
        matching_entries = [
            entry
            for entry in list_tree_entries(self.resolve_revision(repo, revision)[1])
            if entry["path"].startswith(prefix)
        ]
        if directory and not matching_entries:
            raise MockHttpError(404, "Entry not found", "EntryNotFound")
        recursive = self.query.get("recursive", [""])[0].lower() in ("true", "1")
        return [entry for entry in matching_entries if recursive or "/" not in entry["path"].removeprefix(prefix)]

    def api_paths_info(self, repo, revision, _):
        paths = parse_qs(self.body.decode()).get("paths", [])
        return [
            entry for entry in list_tree_entries(self.resolve_revision(repo, revision)[1]) if entry["path"] in paths
        ]

    def api_commits(self, repo, *_):
        details = {"authors": [], "date": "2026-01-01T00:00:00.000Z", "title": "", "message": ""}
        return [{"id": commit, **details} for commit in reversed(repo.commits)]

    def api_preupload(self, repo, revision, _):
        if not self.hub.broken_xet:  # with Xet, write permission is first checked when a Xet token is requested
            self.check_write(repo.id)
        files = self.resolve_revision(repo, revision)[1]

        def describe_upload(path):
            mode = "lfs" if self.hub.broken_xet and path.endswith(".zip") else "regular"
            oid = compute_blob_id(files[path]) if path in files else None
            return {"path": path, "uploadMode": mode, "shouldIgnore": False, "oid": oid}

        return {"files": [describe_upload(file["path"]) for file in json.loads(self.body)["files"]]}

    def api_commit(self, repo, branch, _):
        self.check_write(repo.id)
        if not self.hub.commit_failures:
            return self.apply_commit(repo, branch)
        status, is_applied = self.hub.commit_failures.pop(0)
        if is_applied:
            self.apply_commit(repo, branch)
        raise MockHttpError(status, "The server failed")

    def apply_commit(self, repo, branch):
        head, files = self.resolve_revision(repo, branch)
        changes = {}
        for line in map(json.loads, self.body.splitlines()):
            key, value = line["key"], line["value"]
            if key == "header":
                if self.hub.rate_limited_commit_prefix and value["summary"].startswith(
                    self.hub.rate_limited_commit_prefix
                ):
                    raise MockHttpError(429, COMMIT_LIMIT_MESSAGE)
                if not head.startswith(value.get("parentCommit", "")):
                    raise MockHttpError(412, "A commit has happened since. Please refresh and try again.")
            elif key == "file":
                changes[value["path"]] = base64.b64decode(value["content"])
            else:
                directory = value["path"].rstrip("/") + "/"
                deleted_paths = [
                    p for p in files if (p.startswith(directory) if key == "deletedFolder" else p == value["path"])
                ]
                if not deleted_paths:
                    raise MockHttpError(404, "A file with this name doesn't exist", "EntryNotFound")
                changes.update(dict.fromkeys(deleted_paths))
        commit = repo.create_commit(changes, branch)
        return {"commitOid": commit, "commitUrl": f"{self.hub.get_repo_url(repo)}/commit/{commit}"}

    def api_secrets(self, repo, *_):
        self.check_write(repo.id)
        return {key: {"key": key} for key in self.update_settings(repo, repo.secrets)}

    def api_variables(self, repo, *_):
        return {key: {"key": key, "value": value} for key, value in self.update_settings(repo, repo.variables).items()}

    def update_settings(self, repo, settings):
        if self.command != "GET":
            self.check_write(repo.id)
            request = json.loads(self.body)
            settings.pop(request["key"], None)
            if self.command == "POST":
                settings[request["key"]] = request["value"]
        return settings


def compute_blob_id(data):
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


def list_tree_entries(files):
    directories = sorted({path[: slash.start()] for path in files for slash in re.finditer("/", path)})
    return [
        {"type": "directory", "path": path, "oid": compute_blob_id(path.encode()), "size": 0} for path in directories
    ] + [
        {"type": "file", "path": path, "oid": compute_blob_id(data), "size": len(data)} for path, data in files.items()
    ]
