"""Counts the SIMD multiplies and adds in the machine code that is made of the hot kernels, for AVX2 and NEON.

Each kernel's LLVM code is taken as numba is about to optimise it, and finished for both processors, so no Arm machine
is needed.
"""

import re

import llvmlite.binding as llvm
import numpy as np
from numba.core.codegen import JITCodeLibrary

from cactus_edge import Tracker
from cactus_edge.kernels.cache import CheckedCache

KERNELS = "halve_colour split_colours steady subtract_background draw_tiles predict locate cut_patches learn".split()
TARGETS = {
    "AVX2": ("x86_64-unknown-linux-gnu", "haswell", r"vp(?:add|mul|madd)\w*\s.*%ymm"),
    "NEON": ("aarch64-unknown-linux-gnu", "cortex-a72", r"\s[su]?(?:add|mul|mla)\w*\s+v\d+\.(?:4s|8h)"),
}
FLOAT = r"= (?:fadd|fsub|fmul|fdiv|[su]itofp) "


def unoptimised_kernels():
    kernels, optimise = {}, JITCodeLibrary._optimize_final_module

    def keep(library):
        library.unoptimised = str(library._final_module)
        optimise(library)

    JITCodeLibrary._optimize_final_module = keep
    CheckedCache.load_overload = lambda *_: None
    CheckedCache.save_overload = lambda cache, _, result: kernels.update({cache.name: result.library.unoptimised})
    Tracker().update(np.zeros((1080, 1920, 3), np.uint8))
    return {name.split(".")[-1]: code for name, code in kernels.items()}


def finish(code, triple, core):
    """The optimised LLVM code, and the assembly."""
    module = llvm.parse_assembly(re.sub(r'^target .*|"target-(?:cpu|features)"="[^"]*"', "", code, flags=re.M))
    machine = llvm.Target.from_triple(triple).create_target_machine(cpu=core, opt=3)
    module.triple, module.data_layout = triple, str(machine.target_data)
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = True
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    return str(module), machine.emit_assembly(module)


def main():
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    kernels, faults = unoptimised_kernels(), []
    for kernel in KERNELS:
        for name, (*target, pattern) in TARGETS.items():
            code, assembly = finish(kernels[kernel], *target)
            vectors, floats = len(re.findall(pattern, assembly)), len(re.findall(FLOAT, code))
            print(f"{kernel:22}{name}: {vectors:4} SIMD multiplies and adds, {floats} float operations")
            faults += [f"{kernel} for {name}"] * (vectors == 0 or floats > 0)
    if faults:
        raise SystemExit(f"not vectorised, or not integer: {', '.join(faults)}")


if __name__ == "__main__":
    main()
