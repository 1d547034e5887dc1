"""The ARM cores, and the files in which Linux would describe a board that has four of one."""

from dataclasses import dataclass

COUNT = 4
KILOHERTZ = 1_500_000
ARMV8_0 = "fp asimd evtstrm crc32 cpuid"
ARMV8_2 = f"{ARMV8_0} atomics fphp asimdhp asimdrdm lrcpc dcpop asimddp"


@dataclass(frozen=True)
class Core:
    title: str
    # The nearest that QEMU, llvm-mca and `convert --target` each have.
    emulated: str
    simulated: str
    target: str
    in_order: bool
    part_number: int
    features: str
    # The L1 caches for data and for instructions, and then the further levels. The last is shared.
    cache_kb: tuple[int, ...]


CORES = {
    "a53": Core(
        title="A53 (Pi 3)",
        emulated="cortex-a53",
        simulated="cortex-a53",
        target="cortex-a53",
        in_order=True,
        part_number=0xD03,
        features=ARMV8_0,
        cache_kb=(32, 32, 512),
    ),
    "a55": Core(
        title="A55",
        emulated="cortex-a76",
        simulated="cortex-a55",
        target="cortex-a76",
        in_order=True,
        part_number=0xD05,
        features=ARMV8_2,
        cache_kb=(32, 32, 128, 1024),
    ),
    "a72": Core(
        title="A72 (Pi 4)",
        emulated="cortex-a72",
        simulated="cortex-a72",
        target="cortex-a72",
        in_order=False,
        part_number=0xD08,
        features=ARMV8_0,
        cache_kb=(32, 48, 1024),
    ),
    "a76": Core(
        title="A76 (Pi 5)",
        emulated="cortex-a76",
        simulated="neoverse-n1",
        target="cortex-a76",
        in_order=False,
        part_number=0xD0B,
        features=ARMV8_2,
        cache_kb=(64, 64, 512, 2048),
    ),
}


def system_files(core: Core) -> dict[str, str]:
    """What the runtimes read to choose their kernels and block sizes, by its path from the root."""
    everyone = f"0-{COUNT - 1}"
    entries = {"possible": everyone, "present": everyone, "online": everyone, "kernel_max": "255"}
    cpuinfo = ""
    for cpu in range(COUNT):
        fields = {
            "processor\t": cpu,
            "Features\t": core.features,
            "CPU implementer\t": "0x41",
            "CPU architecture": 8,
            "CPU variant\t": "0x1",
            "CPU part\t": hex(core.part_number),
            "CPU revision\t": 1,
        }
        cpuinfo += "".join(f"{name}: {value}\n" for name, value in fields.items()) + "\n"
        entries |= {
            f"cpu{cpu}/topology/physical_package_id": "0",
            f"cpu{cpu}/topology/core_siblings_list": everyone,
            f"cpu{cpu}/topology/cluster_cpus_list": everyone,
            f"cpu{cpu}/cpufreq/cpuinfo_min_freq": str(KILOHERTZ),
            f"cpu{cpu}/cpufreq/cpuinfo_max_freq": str(KILOHERTZ),
        }
        for index, kilobytes in enumerate(core.cache_kb):
            cache, is_last = f"cpu{cpu}/cache/index{index}", index == len(core.cache_kb) - 1
            entries |= {
                f"{cache}/level": str(max(index, 1)),
                f"{cache}/size": f"{kilobytes}K",
                f"{cache}/shared_cpu_list": everyone if is_last else str(cpu),
            }
    files = {f"sys/devices/system/cpu/{name}": f"{text}\n" for name, text in entries.items()}
    return files | {"proc/cpuinfo": cpuinfo}
