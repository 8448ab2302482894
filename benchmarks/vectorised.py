"""Counts the SIMD multiplies and adds in the machine code that numba makes of the hot kernels, for AVX2 and NEON.

Each kernel's optimised LLVM code is compiled for both processors, so no Arm machine is needed.
"""

import os
import re
import tempfile

os.environ |= {"CACTUS_CACHE_DIR": (cache := tempfile.TemporaryDirectory()).name, "NUMBA_CPU_NAME": "haswell"}
os.environ["NUMBA_CPU_FEATURES"] = "+avx2"

import llvmlite.binding as llvm

from cactus_edge import Tracker
from cactus_edge.kernels import background, features, learn, locate, patches, predict, steady

KERNELS = (
    steady.steady,
    background.subtract_background,
    features.draw_tiles,
    predict.predict,
    locate.locate,
    patches.cut_patches,
    learn.learn,
)
TARGETS = {
    "AVX2": ("x86_64-unknown-linux-gnu", "haswell", r"vp(?:add|mul|madd)\w*\s.*%ymm"),
    "NEON": ("aarch64-unknown-linux-gnu", "cortex-a72", r"\s[su]?(?:add|mul|mla)\w*\s+v\d+\.(?:4s|8h)"),
}
FLOAT = r"= (?:fadd|fsub|fmul|fdiv|[su]itofp) "


def assembly(code, triple, core):
    code = re.sub(r'^target .*|"target-(?:cpu|features)"="[^"]*"', "", code, flags=re.M)
    machine = llvm.Target.from_triple(triple).create_target_machine(cpu=core, opt=3)
    module = llvm.parse_assembly(code)
    module.triple, module.data_layout = triple, str(machine.target_data)
    return machine.emit_assembly(module)


llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
Tracker().warm_up()
faults = []
for kernel in KERNELS:
    (code,) = kernel.inspect_llvm().values()
    counts = {name: len(re.findall(pattern, assembly(code, *target))) for name, (*target, pattern) in TARGETS.items()}
    print(f"{kernel.__name__:22}{counts}, float operations: {len(re.findall(FLOAT, code))}")
    faults += [kernel.__name__] * (min(counts.values()) == 0 or re.search(FLOAT, code) is not None)
if faults:
    raise SystemExit(f"not vectorised, or not integer: {', '.join(faults)}")
