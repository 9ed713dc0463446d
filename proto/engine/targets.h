/* Every target of the standalone linker. To add one, define NAME_target in a
 * daemon/standalone/target_*.c and give it a row here; the daemon, the engine and the build all
 * read this table.
 *
 * A row has: the start of its triple; LLVM's back end; its kernels' calling convention; what LLVM
 * emits (spirv, assembly or object); and whether that needs LLVM to parse inline assembly. */
#pragma once

/* clang-format off */
#define TARGETS(X) \
    X(spirv64, SPIRV,  SPIRKERNEL,   spirv,    WITHOUT_PARSER) \
    X(spirv32, SPIRV,  SPIRKERNEL,   spirv,    WITHOUT_PARSER) \
    X(nvptx64, NVPTX,  PTXKernel,    assembly, WITHOUT_PARSER) \
    X(amdgcn,  AMDGPU, AMDGPUKERNEL, object,   WITH_PARSER)
/* clang-format on */
