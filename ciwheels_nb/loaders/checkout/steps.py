"""One job's steps in turn: what they set, which wheels they build, and where those go."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from typing import Any

from ...domain import limits, words
from ...domain.axes import respelled
from ..expression.evaluation import Contexts
from ..expression.values import Partial, text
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
_SYSTEMS = ("linux", "macos", "windows")
_FILES = ("GITHUB_ENV", "GITHUB_OUTPUT")


class Steps:
    def __init__(self, scope: Scope, job: Job, spec: Spec) -> None:
        self.scope, self.repository, self.job = scope, scope.repository, job
        self.os, self.arch = machine(job.runner)
        self.arch = respelled("arch", job.runner) or self.arch
        self.env = job.contexts["env"] | scope.fill_all(spec.get("env"), job.contexts)
        self.default_folder = at(spec, "defaults", "run", "working-directory") or "."
        self.reads_scripts = says("about_wheels", str(spec))
        # A lone Linux job outside a container cannot make a compiled wheel that PyPI accepts.
        self.may_compile = (
            self.os != "linux"
            or "container" in spec
            or says("machine_key", " ".join(job.values))
            or job.dynamic
        )
        self.pin: str | None = None  # of the cibuildwheel that a step has installed
        self.python: dict[str, str] = {}  # the inputs of the last actions/setup-python
        self.built: list[Batch] = []
        self.held: list[tuple[str, Batch]] = []  # those on its disk, each with its folder
        self.opaque: list[str] = []  # the steps that set variables of unknown names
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
            title = step.get("name") or step.get("uses") or step.get("run")
            self.label = words.shorten(self.scope.fill(title, here), 60)
            if "uses" in step:
                outputs = self.action(step, here, own, depth)
            else:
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
            batches = self.sent(inputs.get("path", ""), UPLOADED)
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
        return {}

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
        variables = self.scope.variables(self.job, self.os) | self.env | env
        written = dict.fromkeys(_FILES, "")
        listed: list[Any] = []  # what `--print-build-identifiers` has made of a matrix
        if "--print-build-identifiers" in script:
            script = re.sub(r"\$\(", UNKNOWN + "\n", script)
        whole, step_is_sure = script, self.sure  # with the files that it names
        for raw, sure in shell.commands(script):
            self.scope.spend(len(raw))
            self.sure = step_is_sure and sure
            mark = "" if self.sure else UNKNOWN
            command = shell.expand(raw, variables)
            assigned = {}
            while command and re.match(r"\w+=|(export|env)$", command[0]):
                name, _, value = command.pop(0).partition("=")
                assigned[name] = value + mark
            file = next((name for name in _FILES if name in command), None)
            whole += self.named_files(command, folder)
            if not command:
                variables |= assigned
            elif file:
                lines = shell.written(command, file).split("\n")
                written[file] += "".join(f"{line}{mark}\n" for line in lines)
            elif command[0] in ("cd", "pushd"):
                folder = join(folder, command[-1])
            elif "--print-build-identifiers" in command:
                listed += self.identifiers(command, folder, variables | assigned)
            else:
                self.run(command, folder, variables | assigned)
        self.sure = step_is_sure
        values, is_plain = shell.assignments(written["GITHUB_ENV"])
        # A file that it runs, or a step in Python, may set any variable that it names.
        if (
            not is_plain
            or (whole.count("GITHUB_ENV") > len(values) and not written["GITHUB_ENV"])
            or "GITHUB_ENV" in whole[len(script) :]
        ):
            names = re.findall(r"CIBW_\w+|\b[A-Z]\w+(?==)", whole)
            values = dict.fromkeys(names, UNKNOWN) | values
            self.opaque += [self.label] if not names or "CIBW_" in whole else []
        self.env |= values
        outputs = shell.assignments(written["GITHUB_OUTPUT"])[0]
        if listed and None not in listed and len(outputs) == 1:
            return {
                name: value.replace(UNKNOWN, json.dumps(listed)) for name, value in outputs.items()
            }
        return outputs

    def named_files(self, command: list[str], folder: str) -> str:
        """The text of the scripts and requirements that a command names."""
        paths = [word for word in command if says("script", word)]
        if command[:1] == ["uv"] and {"run", "sync", "--group"}.intersection(command):
            paths += ["uv.lock", "pyproject.toml"]
        elif "--group" in command:
            paths.append("pyproject.toml")
        read = [self.repository.text(join(folder, path)) for path in paths if self.reads_scripts]
        if pin := _PIN.search("\n".join(command + read)):
            self.pin = "".join(pin.groups(""))
        for path, content in zip(paths, read, strict=False):
            builds = says("runs_a_tool", content) or (says("compiles", content) and not self.held)
            if builds and not path.endswith((".txt", ".in", ".lock", ".toml")):
                self.add(Batch().unknown("by_hand", self.label), "")
        return "\n".join(["", *read])

    def run(self, command: list[str], folder: str, variables: dict[str, str]) -> None:
        line = " ".join(command)
        tools_at = [n for n, word in enumerate(command) if _TOOL.fullmatch(word)]
        start = tools_at[-1] if tools_at else 0
        before, rest = command[:start], command[start + 1 :]
        installs = {"install", "add", "pip"}.intersection(before)
        launched = tools_at and not installs and (not before or says("launcher", before[0]))
        if launched and "cibuildwheel" in command[start]:
            options = shell.options(rest, "cibuildwheel")
            if not {"help", "version", "clean-cache"}.intersection(options):
                self.cibuildwheel(self.command(folder, variables, options), self.pin)
        elif launched and rest[:1] in (["build"], ["publish"]):
            options = {"container": "off"} | shell.options(rest[1:], "maturin")
            self.maturin(self.command(folder, variables, options))
        elif re.search(r"(?i)^\S*(?:sh|cmd)\S* .*(?:-l?c|/c|-command) ", line) and says(
            "tool", line
        ):
            self.nested(command[-1], folder, variables)
        elif (says("by_hand", line) and self.may_compile) or (
            says("compiles", line) and not self.held
        ):
            self.add(Batch().unknown("by_hand", self.label), "" if not self.held else "dist")
        elif says("moves_files", command[0]) or says("compiles", line):
            self.held = [("", batch) for _, batch in self.held]
        elif says("downloads", line):
            self.download({})
        if says("to_pypi", line):
            self.sent("*", RELEASED if says("not_pypi", line) else ON_PYPI)
        elif says("to_elsewhere", line):
            self.sent("*", RELEASED)

    def nested(self, script: str, folder: str, variables: dict[str, str]) -> None:
        if " " in script:
            self.script(script, folder, variables)

    def identifiers(self, command: list[str], folder: str, variables: dict[str, str]) -> list[Any]:
        """The entries of `cibuildwheel --print-build-identifiers | grep … | jq …`, or else None."""
        first, *filters = "\n".join(command).split("\n|\n")
        arguments = first.rpartition("cibuildwheel")[2].split("\n")
        options = shell.options(arguments, "cibuildwheel")
        # It lists another system's identifiers, though it could not build them here.
        system = options.get("platform") if options.get("platform") in _SYSTEMS else self.os
        asked = replace(self.command(folder, variables, options), os=system)
        batch = tools.of_cibuildwheel(asked, self.scope.cibuildwheel or self.pin)
        entries: list[Any] = [wheel["identifier"] for wheel in batch.wheels]
        with suppress(ValueError, TypeError):
            for program, *flags, argument in (stage.split("\n") for stage in filters):
                if program == "grep" and re.fullmatch(r"[\w-]+", argument):
                    entries = [name for name in entries if (argument in name) != ("-v" in flags)]
                elif program == "jq" and "inputs" in argument:
                    entries = [
                        json.loads(argument.replace("inputs", f'"{name}"')) for name in entries
                    ]
                else:
                    raise ValueError(program)
            if self.sure and all(doubt.kind == "assumed" for doubt in batch.doubts):
                return entries
        return [None]

    def command(self, folder: str, variables: dict[str, str], options: dict[str, str]) -> Command:
        return Command(
            repository=self.repository,
            os=self.os,
            arch=self.arch,
            folder=folder,
            variables=variables,
            options=options,
        )

    def cibuildwheel(self, command: Command, pin: str | None) -> None:
        self.scope.spend(100)
        batch = tools.of_cibuildwheel(command, self.scope.cibuildwheel or pin)
        for step in self.opaque:
            batch.unknown("script", step)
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

    def sent(self, paths: str, reach: int) -> list[Batch]:
        """The batches that are among these paths, which are now that far on their way."""
        named = [path for path in paths.split() if path[0] != "!" and not says("not_wheels", path)]
        parts = set(re.split(r"[\s/\\]", " ".join(named)))
        found = [batch for folder, batch in self.held if join(folder).split("/")[-1] in parts]
        if (says("holds_wheels", "\n".join(named)) and named) or UNKNOWN in paths:
            if not self.held and self.may_compile and says("names_wheels", "\n".join(named)):
                self.add(Batch().unknown("by_hand", self.label), "")
            # A folder that a step has filled from elsewhere may hold any of them.
            found += [batch for folder, batch in self.held if not found or not folder]
        for batch in found:
            batch.reach = max(batch.reach, reach)
        return list(dict.fromkeys(found))
