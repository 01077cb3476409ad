"""The time to report on a million rows of Mali counters. Arm's tools only draw the counters, so the
peer is what a script would do first: add up the columns with awk."""
import random
import tempfile
from pathlib import Path

from common import WHYSTALL, Command, compare, have, print_table

ROWS = 1_000_000
COUNTERS = """GPU_ACTIVE EXEC_CORE_ACTIVE EXEC_STARVE_ARITH EXEC_INSTR_FMA EXEC_INSTR_CVT
EXEC_INSTR_SFU EXEC_ICACHE_MISS TEX_FILT_NUM_OPERATIONS LS_MEM_READ_FULL LS_MEM_READ_SHORT
LS_MEM_WRITE_FULL LS_MEM_WRITE_SHORT LS_MEM_ATOMIC VARY_SLOT_32 VARY_SLOT_16 BEATS_RD_LSC
BEATS_RD_LSC_EXT BEATS_RD_TEX BEATS_RD_TEX_EXT FRAG_WARPS COMPUTE_WARPS WARP_REG_SIZE_64
L2_READ_LOOKUP L2_EXT_READ""".split()


def write_captures(folder: Path) -> None:
    generator = random.Random(1)
    samples = [[800_000, 3_200_000, *(generator.randrange(600_000) for _ in COUNTERS[2:])]
               for _ in range(997)]
    for name, quote in (("columns.csv", ""), ("quoted.csv", '"')):
        rows = [",".join(f"{quote}{count}{quote}" for count in each) for each in samples]
        with (folder / name).open("w") as file:
            file.write(",".join(["Index (s)", *COUNTERS]) + "\n")
            file.writelines(f"{i / 1000:.3f},{rows[i % len(rows)]}\n" for i in range(ROWS))
    with (folder / "rows.csv").open("w") as file:
        file.write("time (s),counter,value\n")
        for row in range(ROWS):
            at, column = divmod(row, len(COUNTERS))
            file.write(f"{at / 1000:.3f},{COUNTERS[column]},{samples[at % len(samples)][column]}\n")


def main() -> None:
    by_column = "{for (i = 2; i <= NF; i++) sum[i] += $i} END {print sum[2]}"
    cases = [("24 columns", "columns.csv", by_column),
             ("24 quoted columns", "quoted.csv", None),
             ("a row per counter", "rows.csv", "{sum[$2] += $3} END {print length(sum)}")]
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_captures(folder)
        for title, file, script in cases:
            commands: dict[str, Command] = {"whystall": [WHYSTALL, "report", file]}
            if script and have("awk"):
                commands["awk"] = ["awk", "-F,", script, file]
            times = compare(commands, 3, folder)
            rows.append([title, (folder / file).stat().st_size / 1e6, times["whystall"],
                         times["whystall"].peak_bytes / 1e6, times.get("awk", "")])
    print_table("whystall report on a million rows of Mali counters; the goal is 2 s",
                ["layout", "MB", "whystall", "whystall MB", "awk, sums only"], rows)


if __name__ == "__main__":
    main()
