"""How tools lay out their output, whatever it says. Each pattern sees a line without its indent."""

import re


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# Signs of a line that is worth judging, although no rule's keyword is in it; all in lower case.
# Polars is ten times as fast with the patterns and the plain words apart as with both in one.
SIGNS = (
    r"(?:errors?|exception|fail(?:ed|ures?)?)(?:[ :\[\]!(,\x1b\r]|\.[ \r]|\.?$)|[ m]ld: |^ld: "
    r"|\.(?:p[xy][xdi]?|go):[0-9]+:[0-9]|(?:^|[ m])(?:e: |e   |[a-z]+[0-9]{3}[ \x1b])"
    r"|(?:exit|status) [0-9]|[0-9] passed|  [0-9]+\) "
)
SIGN_WORDS = (
    *("fatal", "panicked", "killed", "cannot ", "can't ", "could not ", "couldn't ", "unable to "),
    *("not found", "notfound", "denied", "invalid ", "missing", "must ", "unsupported"),
    *("unexpected", "not supported", "timed out", "exceeded", "curl: ", "exceptions.", "cause:"),
    *("caused by:", "went wrong", "err!", "[!]", "[*] ", "not ok ", "line |", ": *** ", "shell: "),
    *("userwarning: ", "runtimewarning: ", "deprecationwarning: ", "futurewarning: ", "-ld: "),
    *(
        "/ld: ",
        "exit code",
        "exit status",
        "exited ",
        "exiting with",
        "exit with",
        "─▶",
        *"●✕×❌✖✗✘",
    ),
    *("successfully b", "successfully i", "finished", "running b", "building '", "session starts"),
    *("configuring done", "100%] built", "cache restored"),
)

# Text that is shown, not said: a command, source code, a stack, a probe, a test that passed.
_ECHO_STARTS = _any(
    r"\++ |\$ |\[command\]|##\[(?:command|group|debug|notice|section)|::(?!error)|Run |Running `",
    r"\[\s*\d+(?:/\d+|%)\] |(?:> +)?\d+ *\||\| (?!\w*(?:Error|Exception): )",
    r">  |>>> |File \"|at \S|raise |except\b|warnings\.warn",
    r"(?:-- |checking |Checking (?:for|if|whether)|(?:Run|Build)-time dependency )(?!.*error: )",
    r"(?:copying|adding|creating|inflating:|Compiling|Downloading|Collecting|Requirement) ",
    r"\S*(?:gcc|\+\+|cc|clang|cl\.exe\"?)(?:-\d+)? +[-/]|Skipping link|Link requires|[✓✔√]",
    r"Call Stack|In file included from|During handling|The above exception|For more information",
    r"(?:= )?(?:hint|help|tip|TIP|info|INFO|DEBUG|Hint|NOTE)\b|note: |=+ [A-Z]+ =+$|___.* ___+$",
    r"(?:Errors?|Failed|Failures):? +0\b|ERROR: (?:Ignored the following|pip's dependency)",
    r"npm (?:error|ERR!)(?: (?:code|syscall|path|errno|cwd|A complete log)\b|$)",
    r"\[(?:INFO|DEBUG)\]",
    r"--- PASS: |ok \d+ - |\[ +(?:OK|RUN) +\]|=== RUN |PASS ",
    r"(?:0|No) (?:errors?|failed|failures)\b",
    r"Unable to find image '|Error response from daemon: No such image: |Error compiling Cython",
    r"Error(?: response from daemon)?: No such container: ",  # while clearing up
)
_ECHO_WORDS = _any(
    r"PASSED\b|XFAIL\b|XPASS\b|SKIPPED\b|\.\.\. (?:ok|ignored|skipped)|\(ignored\)$|: note: ",
    r" (?:0|[Nn]o) (?:errors?|failed|failures)\b|\.\.\.Passed$",
)


def is_echo(text: str) -> bool:
    return bool(_ECHO_STARTS.match(text) or _ECHO_WORDS.search(text))


# The lines indented under one of these are quoted: all of them, or only the next.
QUOTES_BLOCK = re.compile(r"CMake Warning|CMake Deprecation|env:|with:")
QUOTES_LINE = _any(QUOTES_BLOCK.pattern, r'File "', r"\S+:\d+: \w*Warning: ")


WARNING = re.compile(r"(?:^|[\s:\[])(?:warning|WARNING|WARN|\w*Warning|DEPRECATION)\b|^W: ")
# cargo passes on a C compiler's errors as warnings of its own.
RELAYED = re.compile(r"^(?:cargo:)?warning[:=].*(?:\berror(?::| [A-Z]+\d)|fatal)")
# A compiler is tried on these only to learn what it can do.
PROBE = _any(
    r"conftest\.c|_configtest|cmTC_|CMakeTmp|flag_?check|\b(?:test|check|try|has)\w*\.c\b",
    r"[/\\](?:T|Temp|tmp)[/\\](?:tmp[\w-]+[/\\])?\w+\.c(?:pp)?\b",
)
RETRY = re.compile(
    r"(?<!out )\bretrying\b|will retry|trying again|tr(?:y|ies) remaining|falling back"
)
LOOPBACK = re.compile(r"localhost|127\.0\.0\.1")  # polled until a service is up
# The next error is the deeper or the better worded.
CHAINED = _any(r"(?:\w+: )?[Cc]aused by:|cause:|[├╰]─▶ ", "During handling of|The above exception")

# Whatever went wrong above one of these did not stop the build.
RECOVERED = _any(
    r"Successfully (?:installed|built)|Finished [`\w].* in \d|-- Configuring done|\[100%\] Built",
    r"running (?:bdist_wheel|build_ext)|building '\S+' extension|=+ test session starts =",
    r"=*\s*\d+ passed\b(?!.*\d (?:failed|error)).* in \d|Cache restored successfully",
)
# And these can be the end of a build that worked.
FINISHED = re.compile(r"^Successfully |^Finished |\d passed|100%")

EXCEPTION = _any(
    r"^(?:[A-Z]\w*(?:Error|Exit|Warning)|\w*Exception)(?: \[\w+\])?(?:: .|$)",
    r"^(?:\w+\.)+[A-Z]\w+: .|^\| \w*(?:Error|Exception): |^Exception in thread \S+ \S",
)
ERROR = _any(
    r"(?i:(?:^|[:\]] |^\W{1,4})(?:fatal error|error|fatal|critical|panic)(?:\[\w+\])?(?::|\]|  ))",
    r"^(?:ERROR|FATAL|E:|npm ERR!|npm error |error |[×❌✖✗✘]|[├╰]─▶ |\[!\]|! |[Cc]ause(?:d by)?:)",
    r"panicked at |: error [A-Z]+\d+:|^\w+ error: |: \*\*\* | ERR_[A-Z]+_|^\S+ (?:ERROR|FATAL) ",
    r"^\w+: (?:caused by: |Error - )|^curl: \(|^Error in \w+: ",
)
COMPLAINT = re.compile(
    r"(?<![\w/.-])(?:errors?|fail(?:ed|ure|s)?|fatal|cannot|can't|could not|couldn't|unable to"
    r"|not found|denied|invalid|missing|unsupported|unexpected|not supported|timed out|exceeded"
    r"|must)(?![\w/-])"
)
# An error that only reports that something else failed.
HOLLOW = _any(
    r"(?i:\b(?:failed|failure)[.!]?$|failed to (?:compile|run|execute)\b[^:]*$)",
    r"returned \d+ exit status$|linker command failed|linking with `\S+` failed|with error: \d+$",
    r"An error occurred during[^:]*:$|[Ss]ee (?:above|log|the (?:log|compiler|report))|_FAILED$",
    r"\b\d+ of \d+ failed|[Cc]ommand failed (?:with|due)|Command failed",
    r"[Ss]tep (?:for \S+ )?failed|stderr:$",
    r"Unable to fetch some|returned an error code|due to previous errors|[Ff]ailed with errors",
)
# A test that only checks how a command exited.
EXIT_CHECKED = re.compile(r"CalledProcessError|(?:returned|exit(?:ed with)?) (?:code|status)")
TESTS_FAILED = r"^(=*\s*[1-9]\d* failed\b.* in \d|test result: FAILED|Tests: +[1-9]\d* failed)"
# The end of a run of tests that does not list its failures again, and one of them.
SOME_FAILED = _any(r"^FAIL(?:$|\t)|tests completed, \d+ failed", r"There (?:were failing|are) test")
FAILED_TEST = r"(^--- FAIL: | > .* FAILED$|<<< (?:FAILURE|ERROR)!)"
UNITTEST = re.compile(r"(?:FAIL|ERROR)(?: \[[\d.]+s\])?: \w+ \([\w.]+\)")
# The reason is on the next line.
HEADING = _any(
    r"^CMake Error.*:$|^Caused by:$|panicked at \S+:$|^[\w.]*(?:Error|Exception):$|^ERROR:?$|^$",
    r"^\w+ \w+ failure:$|^Line \|$|^Warning, treated as error:$|^Error Message:$",
    r"HTTPError: [45]\d\d [\w ]+ from \S+$|What went wrong:$|^error(?: during build)?:$",
)
# What pip puts above the output that it quotes. PowerShell may have garbled its mark.
PIP_HEADING = re.compile(r"^×|did not run successfully")
# A line that says nothing by itself, so that it is no answer even as a step's last.
BLANK = re.compile(r"(?:[\W\d_]*|##\[.*|\[end of output\]|\++ .*|\$ .*|info .*|Post job .*)$")
ADVICE = _any(
    r"(?:Please|Make sure|Try|See|Use|You can|To (?:fix|see|address)|Learn more|Full log) ",
    r"(?:If (?:you|this)|You(?:'re seeing| may| need)|Consider) ",
)
PROGRESS = re.compile(r"(?!Missing|\w+thing|String)[A-Z][a-z]+ing |.*(?:\.\.\.|\bdone)$")
# A checker's count of its remarks, and one of them: a warning, or a line that names its place.
TALLY = _any(
    r"\b[1-9]\d* (?:issue|problem|offense|violation)s?\b",
    r"(?i:warnings (?:\w+ )?treated as errors|too many warnings|strict mode)",
)
REMARK = re.compile(r"\w\.\w+:\d+|\bWARNING\b|^\d+:\d+ +warning |^warning\b")
SENTENCE = re.compile(r"[^\s*>-]\S*(?: +\S+){2}")

# Lines that only a build prints. Prose may mention an error, but does not start a line like these.
BUILD_OUTPUT = (
    r"##\[\w+\]|::(?:group|error)|Current runner version|Error: Process completed with exit"
    r"|(?:Collecting|Processing|Obtaining) \S+(?: \(from .*)?$|Requirement already satisfied: "
    r"|Successfully (?:built|installed) \S"
    r"|Building (?:wheels? for |[\w ]+\.\.\.|\S+ wheel$)"
    r"|\* (?:Creating|Getting|Building) .*\.\.\.|cibuildwheel(?: version |: )|Using pip \d"
    r"|running (?:bdist_wheel|build|egg_info)|Traceback \(most recent call last\)|=+ test session"
    r"|-- The \w+ compiler ident|CMake Error|The Meson build system|Compiling \S+ v\d"
    r"|Uploading distributions to |INFO:auditwheel|(?:error|ERROR|fatal)(?:\[\w+\])?: \S|× \w"
    r"|\S+[:(]\d+(?:[:,]\d+)?\)?: (?:fatal )?(?:error|warning)\b|\S*make\S*: \*\*\*|travis_fold:"
    r"|\[\d+/\d+\] \S"
    r"|Running with gitlab-runner|(?:nvcc|ptxas) \w+ +: |(?:succeeded|failed) .* in \d[\dhms ]*s$"
)
