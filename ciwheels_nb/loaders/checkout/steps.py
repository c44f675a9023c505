"""One job's steps in turn: what they set, which wheels they build, and where those go."""

import json
import re
from dataclasses import replace
from fnmatch import fnmatch
from typing import Any

from ...domain import knowledge, limits, words
from ...domain.axes import respelled
from ..expression.evaluation import Contexts
from ..expression.values import Partial, text
from ..workflow import document
from ..workflow.jobs import Job, Spec, machine, mapping
from . import shell, tools
from .project import at
from .repository import join
from .scope import COMPUTED, Scope, opened
from .shell import UNKNOWN, says
from .tools import Batch, Command

UPLOADED, RELEASED, ON_PYPI = 1, 2, 3  # how far a batch gets

_TOOL = re.compile(r"(?:.*[/\\])?(cibuildwheel|maturin)(?:\.exe)?(?:\[.*\])?(?:[@=~<>].*)?")
_PIN = re.compile(
    r"""(?m)^cibuildwheel(?:\[.*\])? *(?:@|(?=[=~<>]))([\d.*=~<>!, ]+)"""
    r"""|^name = "cibuildwheel"\nversion = "(.+)"|["']cibuildwheel(?:\[.*\])? *([=~<>][^"';]+)"""
)
_PRINTS = "--print-build-identifiers"
_INSTALLS = {"install", "add", "pip"}
_RUNNER = knowledge.read("workflows")["runner"]
_FILES = ("GITHUB_ENV", "GITHUB_OUTPUT")


class Steps:
    def __init__(self, scope: Scope, job: Job, spec: Spec) -> None:
        self.scope, self.repository, self.job = scope, scope.repository, job
        self.os, self.arch = machine(job.runner)
        self.arch = respelled("arch", job.runner) or self.arch
        self.env = spec["inherited"] | scope.fill_all(spec.get("env"), job.contexts)
        runner = {"os": _RUNNER.get(self.os, COMPUTED), "arch": _RUNNER.get(self.arch, COMPUTED)}
        self.contexts = job.contexts | {"runner": Partial(runner, COMPUTED)}
        # The variables that the runner sets. Each of its files stands under its own name.
        self.given = {name: name for name in _FILES} | {
            f"{context}_{key}".upper(): value
            for context in ("github", "runner")
            for key, value in self.contexts[context].items()
            if isinstance(value, str)
        }
        self.default_folder = at(spec, "defaults", "run", "working-directory") or "."
        self.reads_scripts = says("about_wheels", str(spec))
        # A lone Linux job outside a container cannot make a compiled wheel that PyPI accepts.
        self.may_compile = not says("pure", job.title) and (
            self.os != "linux"
            or "container" in spec
            or says("machine_key", " ".join(job.values))
            or job.dynamic
        )
        self.pin: str | None = None  # of the cibuildwheel that a step has installed
        self.python: dict[str, str] = {}  # the inputs of the last actions/setup-python
        self.built: list[Batch] = []
        self.held: list[tuple[str, Batch]] = []  # those on its disk, each with its folder
        self.removed: list[str] = []  # parts of the names of the wheels that it has deleted
        self.left_behind: dict[Batch, set[str]] = {}  # the identifiers that no upload takes
        self.edited: dict[str, str] = {}  # as in `Command`
        self.checkouts: dict[str, str] = {}
        self.builder = ""  # the last step that seems to build something
        self.origins: dict[str, str] = {}  # the step that last set each variable
        self.listed: list[Any] = []  # a matrix of printed identifiers; None for a part not known
        self.label = ""  # of the step in hand
        self.sure = True  # whether that step surely runs

    def walk(self, steps: Any, contexts: Contexts, env: dict[str, str], depth: int = 0) -> Contexts:
        """Take the steps of the job or of a composite action. Gives the contexts after them."""
        sure = self.sure
        done: dict[str, Any] = {}
        for step in map(mapping, steps if isinstance(steps, list) else []):
            self.scope.spend(10)
            here = contexts | {"steps": done, "env": opened(self.env | env)}
            own = env | self.scope.fill_all(step.get("env"), here)
            here["env"] = opened(self.env | own)
            if (runs := self.scope.holds(step.get("if", True), here)) is False:
                continue
            self.sure = sure and bool(runs)
            title = (
                step.get("name") or step.get("uses") or shell.telling_line(text(step.get("run")))
            )
            self.label = words.shorten(text(title), 60)
            if "uses" in step:
                outputs = self.action(step, here, own, depth)
            else:
                self.builder = self.label if says("builds", text(step.get("run"))) else self.builder
                default = "." if depth else self.default_folder
                folder = self.scope.fill(step.get("working-directory", default), here)
                outputs = self.script(self.scope.fill(step.get("run"), here), folder, own)
            outputs = Partial(opened(outputs if runs else {}), COMPUTED)
            done[text(step.get("id"))] = Partial({"outputs": outputs}, COMPUTED)
        return contexts | {"steps": done, "env": opened(self.env | env)}

    def action(self, step: Spec, here: Contexts, env: dict[str, str], depth: int) -> dict[str, str]:
        uses = text(step["uses"]).strip()
        name, _, ref = uses.lower().partition("@")
        inputs = self.scope.fill_all(step.get("with"), here)
        if name.endswith("/cibuildwheel") and ref:
            self.cibuildwheel(self.command(".", self.env | env, inputs), self.scope.version(ref))
        elif name.endswith("/maturin-action"):
            self.maturin_action(inputs, self.env | env)
        elif name == "actions/setup-python":
            self.python = inputs
            return {"python-path": inputs.get("python-version", UNKNOWN)}
        elif name == "actions/upload-artifact":
            batches = self.sent(inputs.get("path", ""), UPLOADED, inputs.get("name", ""))
            self.scope.artifacts += [(inputs.get("name", "artifact"), b) for b in batches]
        elif name == "actions/upload-artifact/merge":
            merged = inputs.get("name", "merged-artifacts")
            self.scope.artifacts += [(merged, batch) for batch in self.download(inputs)]
        elif says("downloads", name):
            self.download(inputs)
        elif says("to_pypi", name):
            folder = inputs.get("packages-dir") or inputs.get("packages_dir") or "dist"
            self.sent(folder, RELEASED if says("not_pypi", str(inputs)) else ON_PYPI)
        elif says("to_elsewhere", name):
            self.sent(inputs.get("files", "*"), RELEASED)
        elif uses.startswith(("./", "$/")) and depth < limits.WORKFLOW_DEPTH:
            return self.composite(uses[2:], inputs, here, env, depth)
        elif says("builds_by_action", name):
            self.by_hand()
        else:
            self.prepare(name, step, inputs)
        return {}

    def prepare(self, name: str, step: Spec, inputs: dict[str, str]) -> None:
        """An action that may change what a later step builds."""
        if name == "actions/checkout":
            # The `github` context names the project's own repository, or a fork of it.
            is_own = "github." in text(at(step, "with", "repository") or "")
            other = "" if is_own else inputs.get("repository", "")
            self.checkouts[join(inputs.get("path", "."))] = other
        elif name == "actions/github-script":
            script = inputs.get("script", "")
            names = re.findall(r"""exportVariable\(\s*(?:["'`](\w+)["'`])?""", script)
            self.export("".join(f"{name}={UNKNOWN}\n" for name in names), script, "")

    def composite(
        self, folder: str, inputs: dict[str, str], here: Contexts, env: dict[str, str], depth: int
    ) -> dict[str, str]:
        path = join(folder, "action.yml")
        action = self.scope.document(path) or self.scope.document(path.replace(".yml", ".yaml"))
        defaults = {
            name: at(spec, "default") or "" for name, spec in mapping(at(action, "inputs")).items()
        }
        given = opened(self.scope.fill_all(defaults, here) | inputs)
        after = self.walk(at(action, "runs", "steps"), here | {"inputs": given}, env, depth + 1)
        outputs = {name: at(spec, "value") for name, spec in mapping(at(action, "outputs")).items()}
        return self.scope.fill_all(outputs, after)

    def script(self, script: str, folder: str, env: dict[str, str]) -> dict[str, str]:
        """Gives its outputs."""
        variables = self.given | self.env | env
        written = dict.fromkeys(_FILES, "")
        if _PRINTS in script:  # which stands inside a command substitution
            script = script.replace("$(", UNKNOWN + "\n")
        step_is_sure, named = self.sure, ""
        saved: list[tuple[str, dict[str, str]]] = []
        for command, sure in shell.commands(script, variables):
            self.scope.spend(len(command))
            self.sure = step_is_sure and sure
            mark = "" if self.sure else UNKNOWN
            file = next((name for name in _FILES if name in command), None)
            assigned = {}
            while command and not file and re.match(r"\w+=|(export|env)$", command[0]):
                name, _, value = command.pop(0).partition("=")
                assigned[name] = value + mark
            if content := self.named_files(command, folder):
                named += content
                variables |= dict.fromkeys(re.findall(r"(CIBW_\w+)=", content), UNKNOWN)
            if not command:
                variables |= assigned
            elif file:
                lines = shell.written(command, file).split("\n")
                written[file] += "".join(f"{line}{mark}\n" for line in lines)
            elif command[0] in shell.BUILTINS:
                folder = shell.builtin(command, mark, folder, variables, saved)
            else:
                self.edited |= {join(folder, path): self.label for path in shell.edited(command)}
                self.run(command, folder, variables | assigned)
        self.sure = step_is_sure
        self.export(written["GITHUB_ENV"], script, named)
        outputs = shell.assignments(written["GITHUB_OUTPUT"])[0]
        if self.listed and None not in self.listed and len(outputs) == 1:
            listed, self.listed = json.dumps(self.listed), []
            return {name: value.replace(UNKNOWN, listed) for name, value in outputs.items()}
        return outputs

    def export(self, written: str, script: str, named: str) -> None:
        """Take what a step leaves in GITHUB_ENV. `named` is the text of the files that it runs."""
        values, is_plain = shell.assignments(written)
        if (
            not is_plain
            or "GITHUB_ENV" in named
            or re.search(r"environ\W+GITHUB_ENV|getenv", script)
        ):
            # A program may set any variable that it names, and one that names none any at all.
            names = re.findall(r"CIBW_\w+|\b[A-Z]\w+(?==)", script + named)
            values = dict.fromkeys(names or ["CIBW_SKIP"] * (not is_plain), UNKNOWN) | values
        self.env |= values
        self.origins |= dict.fromkeys(values, self.label)

    def named_files(self, command: list[str], folder: str) -> str:
        """Look for a pin and for builds in the files that a command names. Gives their text."""
        paths = [word for word in command if says("script", word)]
        paths += ["Makefile"] * (command[:1] == ["make"] and "wheel" in " ".join(command))
        content = self.read(folder, paths)
        if (
            command[:1] == ["uv"] and {"run", "sync"}.intersection(command)
        ) or "--group" in command:
            paths += ["uv.lock"] * (command[0] == "uv") + ["pyproject.toml"]
        texts = "\n".join([*command, self.read(folder, paths)])
        if "cibuildwheel" in texts and (pin := _PIN.search(texts)):
            self.pin = "".join(pin.groups(""))
        builds = says("runs_a_tool", content) or (says("compiles", content) and not self.held)
        if builds and "install" not in command:
            self.by_hand()
        return content

    def read(self, folder: str, paths: list[str]) -> str:
        return "\n".join(self.repository.text(join(folder, p)) for p in paths if self.reads_scripts)

    def run(self, command: list[str], folder: str, variables: dict[str, str]) -> None:
        line = " ".join(command)
        start = max((n for n, word in enumerate(command) if _TOOL.fullmatch(word)), default=0)
        before, tool, rest = command[:start], command[start], command[start + 1 :]
        launched = not before or (says("launcher", before[0]) and _INSTALLS.isdisjoint(before))
        if launched and _TOOL.fullmatch(tool) and "cibuildwheel" in tool:
            asked = self.command(folder, variables, shell.options(rest, "cibuildwheel"))
            if _PRINTS in rest:
                self.listed += self.identifiers(asked, rest)
            elif not {"help", "version", "clean-cache"}.intersection(asked.options):
                self.cibuildwheel(asked, self.pin)
        elif launched and _TOOL.fullmatch(tool) and rest[:1] in (["build"], ["publish"]):
            options = {"container": "off"} | shell.options(rest[1:], "maturin")
            self.maturin(self.command(folder, variables, options))
        elif says("wraps", line) and " " in command[-1]:
            # A variable could hold this very command, so none is expanded a second time.
            self.script(re.sub("[$%]", UNKNOWN, command[-1]), folder, variables)
        else:
            self.other(line)
        if says("to_pypi", line):
            self.sent("*", RELEASED if says("not_pypi", line) else ON_PYPI)
        elif says("to_elsewhere", line):
            self.sent("*", RELEASED)

    def other(self, line: str) -> None:
        """A command that runs neither tool."""
        if says("by_hand", line):
            self.may_compile &= not says("pure", self.label)
            if self.may_compile:
                self.by_hand("dist" if self.held else "")
        elif says("compiles", line) and not self.held:
            self.by_hand()
        elif says("moves_files", line):
            self.held = [("", batch) for _, batch in self.held]
        elif says("downloads", line):
            self.download({})
        elif line.startswith("rm ") and self.sure:  # as in `rm dist/*wasm32*`
            self.removed += re.findall(r"\*[-_]?([a-z]\w+)-?(?:\*|\.whl)", line)
        elif self.listed and re.search(r"grep|select\(", line):
            self.listed.append(None)

    def identifiers(self, command: Command, line: list[str]) -> list[Any]:
        """The entries of `cibuildwheel --print-build-identifiers | grep … | jq …`, or else None."""
        # It lists another system's identifiers, though it could not build them here.
        if (platform := command.options.get("platform")) in ("linux", "macos", "windows"):
            command = replace(command, os=platform)
        batch = tools.of_cibuildwheel(command, self.scope.cibuildwheel or self.pin)
        entries: list[Any] = [wheel["identifier"] for wheel in batch.wheels]
        for stage in " ".join(line).split(" | ")[1:]:
            if kept := re.fullmatch(r"grep (-v )?([\w-]+)", stage):
                entries = [entry for entry in entries if (kept[2] in str(entry)) != bool(kept[1])]
            elif form := re.search(r"(\{[^{}]*: *)(?:inputs|x)\b([^{}]*\})", stage):
                entries = [document.parse(f"{form[1]}{entry}{form[2]}") for entry in entries]
            elif not re.match(r"sed .*ubuntu-", stage):  # which only chooses another runner
                return [None]
        is_known = self.sure and all(doubt.kind == "assumed" for doubt in batch.doubts)
        return entries if is_known else [None]

    def by_hand(self, folder: str = "") -> None:
        self.add(Batch().unknown("by_hand", self.label), folder)

    def command(self, folder: str, variables: dict[str, str], options: dict[str, str]) -> Command:
        return Command(
            repository=self.repository,
            os=self.os,
            arch=self.arch,
            folder=folder,
            variables=variables,
            origins=self.origins,
            options=options,
            edited=self.edited,
            checkouts=self.checkouts,
        )

    def cibuildwheel(self, command: Command, pin: str | None) -> None:
        self.scope.spend(100)
        batch = tools.of_cibuildwheel(command, self.scope.cibuildwheel or pin)
        self.add(batch, command.options.get("output-dir", "wheelhouse"))

    def maturin_action(self, inputs: dict[str, str], variables: dict[str, str]) -> None:
        verb = inputs.get("command", "build")
        if verb in ("build", "publish"):
            arguments = re.sub("[\"']", "", inputs.get("args", "")).split()
            options = shell.options(arguments, "maturin") | {k: v for k, v in inputs.items() if v}
            native = re.match("x86|x64|i686", options.get("target", "x86"))
            if options.get("manylinux", "off" if native else "") == "off":
                options.setdefault("container", "off")
            self.maturin(self.command(inputs.get("working-directory", "."), variables, options))
        if verb in ("publish", "upload"):
            self.sent("*", ON_PYPI)

    def maturin(self, command: Command) -> None:
        batch = tools.of_maturin(command, self.python.get("python-version", ""))
        self.add(batch, command.options.get("out", "wheels"))

    def add(self, batch: Batch, folder: str) -> None:
        if self.job.dynamic:
            batch = Batch()  # its job has the doubt
        elif not self.sure:
            batch.unknown("condition", self.label)
        self.built.append(batch)
        self.held.append((folder, batch))

    def download(self, inputs: dict[str, str]) -> list[Batch]:
        wanted = inputs.get("name") or inputs.get("pattern") or "*"
        # Braces and extended globs are taken to match anything.
        wanted = re.sub(rf"[!@+?*]\(.*\)|\{{.*\}}|^!.*|{UNKNOWN}", "*", wanted)
        batches = [
            batch
            for name, batch in self.scope.artifacts
            if fnmatch(name, wanted)
            or fnmatch(wanted.partition("*")[0], re.sub(f"{UNKNOWN}.*", "*", name))
        ]
        self.held += [(inputs.get("path", ""), batch) for batch in batches]
        return batches

    def sent(self, paths: str, reach: int, artifact: str = "") -> list[Batch]:
        """The batches that are among these paths, which are now that far on their way."""
        self.scope.publishes |= reach == ON_PYPI
        globs = [path for path in paths.split() if not says("not_wheels", path)]
        named = [path for path in globs if path[0] != "!"]
        parts = set(re.split(r"[\s/\\]", " ".join(named)))
        found = [batch for folder, batch in self.held if join(folder).split("/")[-1] in parts]
        if (says("holds_wheels", "\n".join(named)) and named) or UNKNOWN in paths:
            of_wheels = says("names_wheels", "\n".join(named)) or says("wheel_artifact", artifact)
            if not self.held and self.may_compile and of_wheels:
                self.add(Batch().unknown("by_hand", self.builder or self.label), "")
            found = found or [batch for _, batch in self.held]
        # Those that a command has moved may be anywhere.
        found += [batch for folder, batch in self.held if named and not folder]
        for batch in found:
            batch.reach = max(batch.reach, reach)
            if batch in self.built:
                left = self.left_behind.get(batch, {wheel["identifier"] for wheel in batch.wheels})
                self.left_behind[batch] = {n for n in left if not shell.is_among(n, globs or ["*"])}
            for part in self.removed if reach == ON_PYPI or batch in self.built else []:
                batch.wheels = [wheel for wheel in batch.wheels if part not in wheel["identifier"]]
        return list(dict.fromkeys(found))
