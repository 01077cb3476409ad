"""Made-up Mali captures with a known cause, in each format that whystall reads."""
import struct
import zlib
from collections.abc import Iterable

CLOCK, CORES, STEP = 800e6, 4, 0.01

# Counts for each cycle of a Valhall core in which nothing stands out.
CALM = {
    "EXEC_CORE_ACTIVE": 1, "EXEC_STARVE_ARITH": 0.3,
    "EXEC_INSTR_FMA": 0.2, "EXEC_INSTR_CVT": 0.05, "EXEC_INSTR_SFU": 0.01,
    "EXEC_ICACHE_MISS": 0.0001, "TEX_FILT_NUM_OPERATIONS": 0.2,
    "LS_MEM_READ_FULL": 0.1, "LS_MEM_READ_SHORT": 0.05, "LS_MEM_WRITE_FULL": 0.02,
    "LS_MEM_WRITE_SHORT": 0.01, "LS_MEM_ATOMIC": 0, "VARY_SLOT_32": 0.1, "VARY_SLOT_16": 0.1,
    "BEATS_RD_LSC": 0.02, "BEATS_RD_LSC_EXT": 0.004, "BEATS_RD_TEX": 0.03,
    "BEATS_RD_TEX_EXT": 0.005, "FRAG_WARPS": 0.01, "COMPUTE_WARPS": 0.002,
    "WARP_REG_SIZE_64": 0.001,
}

# What is planted, by the node that must get the time: its finding, and the counts that differ.
PLANTS = {
    "gpu_texture": ("gpu_other_unit", {"TEX_FILT_NUM_OPERATIONS": 0.9}),
    "gpu_load_store": ("gpu_other_unit", {"LS_MEM_READ_SHORT": 0.77}),
    "gpu_varying": ("gpu_other_unit", {"VARY_SLOT_32": 1.7}),
    "gpu_arithmetic": ("gpu_arithmetic", {"EXEC_INSTR_FMA": 0.84, "EXEC_STARVE_ARITH": 0.02}),
    "gpu_data_cache": ("gpu_data_cache", {"BEATS_RD_LSC": 0.45, "BEATS_RD_LSC_EXT": 0.3}),
    "gpu_instruction_cache": ("gpu_instruction_cache", {"EXEC_ICACHE_MISS": 0.01}),
    "gpu_occupancy": ("gpu_occupancy", {"WARP_REG_SIZE_64": 0.011}),
}

STREAMLINE = {
    "GPU_ACTIVE": "GPU Cycles:GPU active",
    "EXEC_CORE_ACTIVE": "Shader Core Cycles:Execution core active",
    "EXEC_STARVE_ARITH": "Shader Core Stall Cycles:Execution engine starvation",
    "EXEC_INSTR_FMA": "ALU Instructions:FMA pipe instructions",
    "EXEC_INSTR_CVT": "ALU Instructions:CVT pipe instructions",
    "EXEC_INSTR_SFU": "ALU Instructions:SFU pipe instructions",
    "EXEC_ICACHE_MISS": "Instruction Cache:I-cache misses",
    "TEX_FILT_NUM_OPERATIONS": "Texture Unit Cycles:Filtering active",
    "LS_MEM_READ_FULL": "Load/Store Unit Cycles:Full reads",
    "LS_MEM_READ_SHORT": "Load/Store Unit Cycles:Partial reads",
    "LS_MEM_WRITE_FULL": "Load/Store Unit Cycles:Full writes",
    "LS_MEM_WRITE_SHORT": "Load/Store Unit Cycles:Partial writes",
    "LS_MEM_ATOMIC": "Load/Store Unit Cycles:Atomic accesses",
    "VARY_SLOT_32": "Varying Unit Requests:32-bit interpolation slots",
    "VARY_SLOT_16": "Varying Unit Requests:16-bit interpolation slots",
    "BEATS_RD_LSC": "Shader Core L2 Reads:Load/store unit beats",
    "BEATS_RD_LSC_EXT": "Shader Core External Reads:Load/store unit beats",
    "BEATS_RD_TEX": "Shader Core L2 Reads:Texture unit beats",
    "BEATS_RD_TEX_EXT": "Shader Core External Reads:Texture unit beats",
    "FRAG_WARPS": "Shader Warps:Fragment warps",
    "COMPUTE_WARPS": "Shader Warps:Non-fragment warps",
    "WARP_REG_SIZE_64": "Shader Warps:All register warps",
}

Sample = dict[str, float]


def sample(node: str = "", busy: float = 1) -> Sample:
    """The counts of one STEP, with the cause `node` if one is given."""
    cycles = CLOCK * STEP * busy
    rates = CALM | (PLANTS[node][1] if node else {})
    return {"GPU_ACTIVE": round(cycles),
            **{name: round(rate * cycles * CORES) for name, rate in rates.items()}}


def lines(rows: Iterable[Iterable[object]], separator: str = ",") -> str:
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def by_column(samples: list[Sample], time: str = "time (s)", scale: float = 1) -> str:
    return lines([[time, *samples[0]],
                  *([f"{i * STEP * scale:.4f}", *each.values()] for i, each in enumerate(samples))])


def by_row(samples: list[Sample]) -> str:
    return lines([["time_ms", "counter", "value"],
                  *([round(i * STEP * 1e3), name, value]
                    for i, each in enumerate(samples) for name, value in each.items())])


def streamline(samples: list[Sample]) -> str:
    titled = [{"Mali " + STREAMLINE[name]: value for name, value in each.items()}
              for each in samples]
    return "Timeline\nCapture: made-up.apc\n\n" + by_column(titled, "Index (s)")


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: int | float | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 1) + struct.pack("<d", value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def perfetto_packets(samples: list[Sample], interned: bool = False,
                     spec: bytes = b"") -> list[bytes]:
    """A trace's packets: the descriptor, then one for each sample."""
    descriptor = b"".join(field(1, field(1, i) + field(2, name.encode()) + spec)
                          for i, name in enumerate(samples[0]))
    packets = [field(12, field(47, field(1, 9) + field(2, descriptor))) if interned
               else field(52, field(1, descriptor))]
    for i, each in enumerate(samples):
        event = b"".join(field(2, field(1, n) + field(2 if isinstance(value, int) else 3, value))
                         for n, value in enumerate(each.values()))
        packets.append(field(8, 5 * 10**14 + round((i + 1) * STEP * 1e9))
                       + field(52, event + (field(4, 9) if interned else b"")))
    return [field(1, packet + field(10, 3)) for packet in packets]


def perfetto(samples: list[Sample], interned: bool = False) -> bytes:
    return b"".join(perfetto_packets(samples, interned))


def deflated(trace: bytes) -> bytes:
    return field(1, field(50, zlib.compress(trace)))


def zstd_framed(trace: bytes) -> bytes:
    """As a zstd frame with one stored block."""
    frame = b"\x28\xb5\x2f\xfd\x00\x58" + struct.pack("<I", len(trace) << 3 | 1)[:3] + trace
    return field(1, field(133, frame))
