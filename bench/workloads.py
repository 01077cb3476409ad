"""Real programs with made-up inputs, each about five seconds long."""
import random
import subprocess
from pathlib import Path

from common import BUILD

FOLDER = BUILD / "workloads"

# The model's constants were chosen while looking at the others.
KEPT_ASIDE = ("brotli", "lz4", "tclsh", "gawk", "flac", "factor", "m4", "ptx")

SQL = """pragma temp_store = memory;
create table t(id integer primary key, k integer, s text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 1500000)
insert into t select i, i * 2654435761 % 1000003, printf('%08x', i * 40503 % 999983) from n;
create index by_k on t(k);
select count(*), sum(b.k) from t a join t b on a.k = b.id;
select count(distinct s) from t;
"""

PYTHON = """def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)
table = {}
for i in range(4000000):
    table[i * 2654435761 % 1000003] = str(i)
print(sum(len(table[key]) for key in sorted(table)), fib(37))
"""

PERL = r"""my (%seen, $long);
for (1 .. 2) {
    open my $in, '<', 'words.txt';
    while (<$in>) { $seen{lc $_}++ for split; $long++ while /\b\w{9,}\b/g }
}
print scalar(keys %seen), " $long\n";
"""

LUA = """local function tree(depth)
    return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)}
end
local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end
local total, numbers = 0, {}
for _ = 1, 150 do total = total + size(tree(15)) end
for i = 1, 2000000 do numbers[i] = i * 2654435761 % 1000003 end
table.sort(numbers)
print(total, numbers[1000])
"""

TCL = """proc collatz {n} {
    for {set steps 0} {$n != 1} {incr steps} { set n [expr {$n % 2 ? 3 * $n + 1 : $n / 2}] }
    return $steps
}
for {set i 1} {$i < 400000} {incr i} { dict lappend by_steps [collatz $i] $i }
puts [lsort -integer [dict keys $by_steps]]
"""

M4 = """define(`fib', `ifelse(eval($1 < 2), 1, $1, `eval(fib(decr($1)) + fib(eval($1 - 2)))')')
fib(31)
"""


def words(size: int) -> str:
    """Lines of words whose frequencies fall off as a language's do."""
    chance = random.Random(1)
    vocabulary = ["".join(chance.choices("etaoinshrdlucmfwypvbgk", k=chance.randint(2, 11)))
                  for _ in range(60000)]
    chosen = chance.choices(vocabulary, [1 / rank for rank in range(1, 60001)], k=size // 7)
    return "".join(" ".join(chosen[at:at + 10]) + "\n" for at in range(0, len(chosen), 10))


def c_source(functions: int) -> str:
    """Many small functions with loops and branches."""
    chance = random.Random(2)
    text = "int table[4096];\n"
    for number in range(functions):
        body = "".join(
            f"for (int i = 0; i < n; i++) {{ if (p[i] {chance.choice('<>&')} {chance.randrange(99)}"
            f") s {chance.choice('+-^|')}= p[i] * {chance.randrange(3, 99)}; "
            f"else table[(s + i) & 4095] += s >> {chance.randrange(9)}; }}\n"
            for _ in range(chance.randint(1, 6)))
        text += f"int f{number}(int *p, int n) {{ int s = {number};\n{body}return s; }}\n"
    return text


def prepare() -> dict[str, list[str | Path]]:
    """Writes the inputs into FOLDER, in which the commands are to run."""
    if not (FOLDER / "ready").exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        text = words(48 << 20)
        files = {"words.txt": text, "short.txt": text[:10 << 20], "work.sql": SQL,
                 "work.py": PYTHON, "work.pl": PERL, "work.lua": LUA, "work.c": c_source(900),
                 "work.bc": "scale = 3300; 4 * a(1)\nquit\n", "work.tcl": TCL, "work.m4": M4,
                 "ready": ""}
        for name, contents in files.items():
            (FOLDER / name).write_text(contents)
    cc1 = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
    return {
        "xz": ["xz", "-6", "-T1", "-c", "short.txt"],
        "zstd": ["zstd", "-15", "--single-thread", "-c", "short.txt", "short.txt"],
        "sqlite3": ["sqlite3", ":memory:", ".read work.sql"],
        "python3": ["/usr/bin/python3", "work.py"],
        "cc1": [cc1, "-quiet", "-O2", "work.c", "-o", "-"],
        "gzip": ["gzip", "-9", "-c", "words.txt", "words.txt"],
        "bzip2": ["bzip2", "-c", "words.txt"],
        "perl": ["perl", "work.pl"],
        "mawk": ["mawk", "{ for (i = 1; i <= NF; i++) n[$i]++ } END { print length(n) }",
                 *["words.txt"] * 6],
        "sort": ["env", "LC_ALL=C", "sort", "--parallel=1", "-S1G", "-k3", *["words.txt"] * 7],
        "sed": ["env", "LC_ALL=C", "sed", "-E", r"s/([a-e]+)([t-z])/\2\1/g", *["words.txt"] * 3],
        "grep": ["sh", "-c", r"LC_ALL=C exec grep -cP '\b(\w+) .*\b\1\b' $0 $0 $0 > found",
                 "words.txt"],
        "sha512sum": ["sha512sum", *["words.txt"] * 54],
        "bc": ["bc", "-lq", "work.bc"],
        "lua": ["lua5.4", "work.lua"],
        "jq": ["jq", "-cR", 'split(" ") | map(length) | sort', *["short.txt"] * 4],
        "brotli": ["brotli", "-q", "6", "-c", "words.txt"],
        "lz4": ["lz4", "-12", "-mc", "words.txt", "words.txt"],
        "tclsh": ["tclsh", "work.tcl"],
        "gawk": ["env", "LC_ALL=C", "gawk", '{ gsub(/[aeiou]+/, "<&>"); print $2, NF }',
                 "words.txt", "words.txt"],
        "flac": ["flac", "-8ep", "-sc", "--force-raw-format", "--endian=little", "--sign=unsigned",
                 "--channels=1", "--bps=8", "--sample-rate=44100", "short.txt"],
        "factor": ["factor", str((2 ** 61 - 1) * 10000000000000061)],
        "m4": ["m4", "work.m4"],
        "ptx": ["env", "LC_ALL=C", "ptx", "short.txt", "short.txt"],
    }
