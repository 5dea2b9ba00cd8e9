"""The body of lab-speed: lab-speed.py OSU_LAB LOGS|readers."""

import csv
import math
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

ROUNDS = 3
# A fifth of either tool's default. That favours SciPy, whose time goes mostly into resampling.
RESAMPLES = "2000"
READ_BYTES = 20_000_000
READ_ROUNDS = 7
SIZES = [4 << shift for shift in range(19)]


class Run(NamedTuple):
    seconds: float
    megabytes: float
    rows: list[dict[str, str]]
    stderr: str


def write_logs(folder: Path, count: int) -> list[str]:
    """Half the logs for each side. The candidate grows slower with the size."""
    noise = random.Random(1)
    sides = [folder / "baseline", folder / "candidate"]
    for side, growth in zip(sides, (0.0, 0.002)):
        side.mkdir(parents=True)
        for launch in range(count // 2):
            lines = ["", "# OSU MPI Allreduce Latency Test v5.8", "# Size       Avg Latency(us)"]
            for step, size in enumerate(SIZES):
                latency = (20 + size / 1600) * (1 + growth * step) * noise.lognormvariate(0, 0.2)
                lines.append(f"{size:<10}{latency:18.2f}")
            (side / f"{launch}.out").write_text("\n".join(lines) + "\n")
    return [str(side) for side in sides]


def run(command: list[str]) -> Run:
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        done = subprocess.run(
            ["time", "-o", peak.name, "-f", "%M", *command], capture_output=True, text=True, timeout=3600
        )
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            sys.exit(f"{command} failed: {done.stderr}")
        return Run(seconds, int(peak.read()) * 1024 / 1e6, list(csv.DictReader(done.stdout.splitlines())), done.stderr)


def check_agreement(ours: Run, theirs: Run) -> None:
    if not len(ours.rows) == len(theirs.rows) == len(SIZES):
        sys.exit("a tool left sizes out")
    for our, their in zip(ours.rows, theirs.rows):
        # The tools draw different resamples, so the ends of their intervals differ a little.
        slack = 0.15 * (float(their["ratio_high"]) - float(their["ratio_low"]))
        for column in their:
            allowed = slack if column in ("ratio_low", "ratio_high") else 0.0
            if not math.isclose(float(our[column]), float(their[column]), rel_tol=1e-6, abs_tol=allowed):
                sys.exit(f"{column} at size {our['size']}: osu-lab {our[column]}, SciPy {their[column]}")


def samples() -> dict[str, str]:
    """What each tool prints in one launch."""
    fixtures = Path(__file__).parents[2] / "osu-rs/lab/tests/lab/fixtures"
    omb = "\n# OSU MPI Allreduce Latency Test v5.8\n# Size       Avg Latency(us)\n"
    nccl = (fixtures / "nccl/run.txt").read_text().replace("gpu02", "gpu01")
    heading, rest = nccl.split("        1024           256", 1)
    heading = heading.replace("minBytes 1024", "minBytes 4").replace("maxBytes 4194304", f"maxBytes {SIZES[-1]}")
    cells = rest.splitlines()[0]
    rows = "".join(f"{size:12}  {size // 4:12}{cells}\n" for size in SIZES)
    channel = "gpu01:25:66 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[1] via P2P/CUMEM\n"
    heading, ending = heading.replace("16(factor)", "2(factor)"), rest[rest.index("# Out") :]
    return {
        "OMB": omb + "".join(f"{size:<10}{20 + size / 1600:18.2f}\n" for size in SIZES),
        "nccl-tests": heading + rows + ending,
        "nccl-tests, NCCL INFO": heading + channel * 200 + rows + ending,
        "nccl-tests, JSON": (fixtures / "nccl/run.json").read_text().replace("gpu02", "gpu01") + "\n",
        "IMB": (fixtures / "imb/counts.txt").read_text(),
    }


def measure_readers(lab: str) -> None:
    """`check` reads every row, and does little else. Each file repeats one launch."""
    with tempfile.TemporaryDirectory() as scratch:
        files = {name: Path(scratch, str(number)) for number, name in enumerate(samples())}
        for name, sample in samples().items():
            files[name].write_text(sample * (READ_BYTES // len(sample)))
        rounds = [
            [file.stat().st_size / 1e6 / run([lab, "check", str(file)]).seconds for file in files.values()]
            for _ in range(READ_ROUNDS)
        ]
    for column, name in enumerate(files):
        speed, share = median(one[column] for one in rounds), median(one[column] / one[0] for one in rounds)
        print(f"{name:24} {speed:8.1f} MB/s {share:6.2f}x OMB")


def main() -> None:
    if sys.argv[2] == "readers":
        return measure_readers(sys.argv[1])
    lab, count = [sys.argv[1], "compare", "--format", "csv", "--resamples", RESAMPLES], int(sys.argv[2])
    script = [sys.executable, str(Path(__file__).with_name("lab-scipy.py")), RESAMPLES]
    with tempfile.TemporaryDirectory() as scratch:
        tenth, full, tenfold = (write_logs(Path(scratch, str(n)), n) for n in (count // 10, count, count * 10))
        commands = {
            f"SciPy, {count} logs": script + full,
            f"osu-lab, {count // 10} logs": lab + tenth,
            f"osu-lab, {count} logs": lab + full,
            f"osu-lab, {count * 10} logs": lab + tenfold,
        }
        rounds = [[run(command) for command in commands.values()] for _ in range(ROUNDS)]

    check_agreement(rounds[0][2], rounds[0][0])
    for name, runs in zip(commands, zip(*rounds)):
        seconds, peak = median(one.seconds for one in runs), max(one.megabytes for one in runs)
        print(f"{name:24} {seconds:8.3f} s {peak:7.1f} MB peak")
    print(f"SciPy's time in reading the logs: {median(float(one[0].stderr.split()[0]) for one in rounds):.3f} s")
    for name, slow, fast in (("SciPy / osu-lab", 0, 2), ("first tenfold", 2, 1), ("second tenfold", 3, 2)):
        print(f"{name:24} {median(one[slow].seconds / one[fast].seconds for one in rounds):8.1f}x")
    print("ratios, p-values and intervals agree")


main()
