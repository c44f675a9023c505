"""Which NVIDIA GPUs a wheel runs on.

`support` is one of `domain.gpus.LEVELS`, best first: native, ptx, partial (some libraries or
kernels have no code for the GPU, and others have) and none.
"""

import re
from collections import Counter, defaultdict
from typing import Any

import polars as pl

from ...domain import gpus
from ...domain.gpus import LEVELS, Gpu, Target
from ...domain.tables import Tables
from ...domain.words import natural

Groups = list[set[Target]]  # what each group of a library's kernels was built for

SUPPORT = dict.fromkeys(
    ["sha256", "build", "gpu", "capability", "support", "limited_by"], pl.String
)
_BUILD = re.compile(r"(?<![a-z])cu(?:da)?[-_]?(\d\d(?:[._]?\d)?)(?!\d)", re.IGNORECASE)
_ARCH = re.compile(r"(?<![a-z])sm_?\d{2,3}[af]?(?![a-z0-9])", re.IGNORECASE)


def support(tables: Tables) -> pl.DataFrame:
    """A row for each wheel with CUDA kernels, each of its builds, and each GPU, oldest first.

    `build` names one of several alternative libraries ("CUDA 12.8"), and is null in a wheel that
    has no such choice. `gpu` holds names ("T4, RTX 20"), `capability` is "7.5", and `limited_by`
    is the library that keeps `support` below native.
    """
    filenames = dict(tables.inspected.select("sha256", "filename").rows())
    vendored = set(tables.members.filter(kind="vendored").select("sha256", "path").rows())
    rows = []
    for (sha256,), code in tables.gpu_code.sort("sha256").group_by("sha256", maintain_order=True):
        machines = gpus.able_to_install(filenames.get(sha256))
        for build, libraries in _builds(_libraries(code)).items():
            levels = {path: _levels(groups, machines) for path, groups in libraries.items()}
            own = [path for path in levels if (sha256, path) not in vendored] or list(levels)
            for index, gpu in enumerate(machines):
                verdict = _verdict({path: found[index] for path, found in levels.items()}, own)
                rows.append((sha256, build, gpu.names, gpu.capability, *verdict))
    return pl.DataFrame(rows, schema=SUPPORT, orient="row")


def best(support: pl.DataFrame) -> pl.DataFrame:
    """Of `support(...)`, one row for each GPU: that of the build that serves it best."""
    each = support.group_by("gpu", maintain_order=True)
    return each.agg(pl.all().get(_rank("support").arg_min()))


def worst(support: pl.DataFrame) -> pl.DataFrame:
    """One row for each build and GPU. Of several wheels of one build, the worst counts."""
    each = support.group_by("build", "gpu", maintain_order=True)
    return each.agg(pl.all().get(_rank("support").arg_max()))


def changes(tables: Tables, old: str, new: str) -> pl.DataFrame:
    """The GPUs on which two wheels, given by hash, differ.

    `change` is lost, gained, now through PTX or now native. Users of one CUDA version cannot load
    another's library, so a loss within a build that both wheels have counts too, and `build` names
    it. A wheel that was read only in part gives no rows: what it seems to lack may be in the rest.
    """
    pair = pl.col("sha256").is_in([old, new])
    is_whole = tables.inspected.filter(pair, pl.col("problems").list.len() > 0).is_empty()
    found = support(tables.having(gpu_code=tables.gpu_code.filter(pair, is_whole)))
    keys = ["gpu", "capability", "build"]

    def levels(sha256: str, name: str) -> pl.DataFrame:
        """In the wheel as a whole, with no `build`; and then in each build."""
        own = found.filter(sha256=sha256)
        whole = best(own).with_columns(build=pl.lit(None, pl.String))
        rows = pl.concat([whole, own.drop_nulls("build")], how="diagonal")
        return rows.select(*keys, pl.col("support").alias(name))

    before, after = levels(old, "before"), levels(new, "after")
    # A wheel without CUDA code has no rows, and runs on no GPU. Otherwise a GPU is missing on one
    # side only where the wheels are for different processors, and it is not compared.
    how: Any = "inner" if before.height and after.height else "full"
    both = before.join(after, keys, how, nulls_equal=True, coalesce=True, maintain_order="left")
    was, now = _rank("before"), _rank("after")
    change = (
        pl.when(pl.max_horizontal(was, now) == LEVELS.index("ptx"))
        .then(pl.col("after").replace({"native": "now native", "ptx": "now through PTX"}))
        .when(now > was)
        .then(pl.lit("lost"))
        .otherwise(pl.lit("gained"))
    )
    lost = pl.col("change") == "lost"
    return (
        both.with_columns(pl.col("before", "after").fill_null("none"))
        .with_columns(change=change)
        .filter(was != now, lost | pl.col("build").is_null())
        .sort(
            pl.col("capability").cast(float),
            ~lost,
            pl.col("build").is_not_null(),
            maintain_order=True,
        )
        .unique("gpu", keep="first", maintain_order=True)
    )


def _rank(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.Enum(LEVELS)).to_physical()


def _libraries(code: pl.DataFrame) -> dict[str, Groups]:
    """Files that stand in for each other, and are picked by GPU at run time, count as one."""
    cuda = code.filter(pl.col("kind").is_in(["sass", "ptx"])).sort("path")
    paths = set(cuda["path"])
    families = {path: _family(path, paths) for path in paths}
    sizes = Counter(families.values())
    found: dict[str, dict[int, set[Target]]] = defaultdict(lambda: defaultdict(set))
    for path, kind, arch, groups in cuda.select("path", "kind", "arch", "groups").rows():
        alone = sizes[families[path]] == 1
        for group in [0] if groups is None else groups:
            found[path if alone else families[path]][group if alone else 0].add((kind, arch))
    return {name: list(groups.values()) for name, groups in found.items()}


def _family(path: str, paths: set[str]) -> str:
    """One name for ops_sm80.so and ops_sm90.so, or for x_cuda118.so and x_cuda118_legacy.so."""
    if path.endswith((".cubin", ".fatbin")):
        return "*.cubin, *.fatbin"
    plain = re.sub(rf"(?i)({_BUILD.pattern})[-_]\w+(?=\.[^/]*$)", r"\1", path)
    return _ARCH.sub("sm*", plain if plain in paths else path)


def _builds(libraries: dict[str, Groups]) -> dict[str | None, dict[str, Groups]]:
    """Libraries named for different CUDA versions are alternatives; the others are in each."""
    builds = sorted(set(filter(None, map(cuda_version, libraries))), key=natural)
    if len(builds) < 2:
        return {None: libraries} if libraries else {}
    return {
        build: {path: libraries[path] for path in libraries if cuda_version(path) in (build, None)}
        for build in builds
    }


def cuda_version(path: str) -> str | None:
    """'CUDA 12.8' for libx_cuda128.so, and 'CUDA 12' for cu12/libx.so."""
    if not (found := _BUILD.findall(path)):
        return None
    digits = re.sub(r"\D", "", found[-1])
    return f"CUDA {digits[:2]}.{digits[2:]}".rstrip(".")


def _levels(groups: Groups, machines: list[Gpu]) -> list[str]:
    """How one library runs on each machine."""
    pooled = [gpus.level(gpu, set().union(*groups)) for gpu in machines]
    # Kernels built only for targets such as sm_90a are extras for those GPUs.
    general = [group for group in groups if not all(arch[-1] in "af" for _, arch in group)]
    each = [{gpus.level(gpu, group) for group in general} for gpu in machines]
    # Where no GPU can run every group, the library must be choosing among them.
    if not general or all("none" in found for found in each):
        return pooled
    return [
        "partial" if "none" in found and overall != "none" else max(found, key=LEVELS.index)
        for found, overall in zip(each, pooled, strict=True)
    ]


def _verdict(levels: dict[str, str], own: list[str]) -> tuple[str, str | None]:
    """A vendored library can hold a wheel back, but cannot make up for the wheel's own."""
    if all(levels[path] == "none" for path in own):
        return "none", own[0]
    worst = max([*own, *levels], key=lambda path: LEVELS.index(levels[path]))
    level = "partial" if levels[worst] == "none" else levels[worst]
    return level, None if level == "native" else worst
