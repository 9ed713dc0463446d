/* Loading and walking IR through LLVM's C API. */
#pragma once

#include "base/text.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

typedef VEC(LLVMValueRef) Values;

/* One job's context, and what LLVM has reported in it. */
typedef struct {
    Arena *arena;
    LLVMContextRef context;
    Buffer errors, warnings;
} Ir;

/* `ir` must not move afterwards. */
void ir_start(Ir *ir, Arena *arena);
/* Replaces the context by a fresh one, which ends every module of the old. */
void ir_restart(Ir *ir);
void ir_end(Ir *ir);
/* Fails with ERR_INPUT: `what`, then the errors that LLVM has reported. */
bool ir_fail(Ir *ir, const char *what, Error *err);

/* Reads bitcode or text. When `lazily`, function bodies are read only once they are linked. */
bool ir_load_file(Ir *ir, const char *path, bool lazily, LLVMModuleRef *module, Error *err);
bool ir_load(Ir *ir, Bytes content, bool lazily, LLVMModuleRef *module, Error *err);
bool ir_verify(LLVMModuleRef module, Error *err);
/* `machine` may be NULL. */
bool ir_run_passes(LLVMModuleRef module, const char *passes, LLVMTargetMachineRef machine,
                   Error *err);
Bytes ir_bitcode(Arena *arena, LLVMModuleRef module);
/* Moves a string that LLVM has allocated into the arena. */
const char *ir_take_message(Arena *arena, char *message);
const char *ir_text(Arena *arena, LLVMModuleRef module);

/* The order of a Summary: defined functions, variables, aliases, then declared functions. Those
 * come last because reading old bitcode whole replaces its intrinsics, and reading it lazily does
 * not. */
Values ir_globals(Arena *arena, LLVMModuleRef module);
Values ir_users(Arena *arena, LLVMValueRef value);
Values ir_calls(Arena *arena, LLVMValueRef function);
Values ir_arguments(Arena *arena, LLVMValueRef call);
/* The operands of a metadata node; a dropped one is NULL. */
Values ir_node_operands(Arena *arena, LLVMValueRef node);
/* The text that a node starts with, as a loop's hints do; else NULL. */
const char *ir_node_name(Arena *arena, LLVMValueRef node);
Values ir_named_metadata(Arena *arena, LLVMModuleRef module, const char *name);

/* Valid until the value is renamed. */
const char *ir_name(LLVMValueRef value);
void ir_rename(LLVMValueRef value, const char *name);
/* A string attribute of a function, or NULL. */
const char *ir_attribute(Arena *arena, LLVMValueRef function, const char *name);
bool ir_is_kernel(LLVMValueRef value);
bool ir_is_local(LLVMValueRef global);
/* Whether it defines a mutable variable that outlives a work-group. */
bool ir_is_state(LLVMValueRef global);
unsigned ir_metadata_kind(LLVMValueRef holder, const char *name);
/* A function's or variable's metadata node, or NULL. */
LLVMValueRef ir_metadata(LLVMValueRef global, const char *name);
/* Of an instruction or a constant expression; LLVMUserOp1 for any other value. */
LLVMOpcode ir_opcode(LLVMValueRef value);
bool ir_is_vector(LLVMTypeRef type);
/* Of a vector; any other type is its own. */
LLVMTypeRef ir_element_type(LLVMTypeRef type);

/* Puts `value` in the instruction's place, and erases that. */
void ir_replace(LLVMValueRef instruction, LLVMValueRef value);
/* Calls a spir_func, which is declared if need be. */
LLVMValueRef ir_call_device_function(LLVMBuilderRef builder, LLVMModuleRef module, const char *name,
                                     LLVMTypeRef result, LLVMValueRef *arguments, unsigned count);
void ir_release_builder(LLVMBuilderRef *builder);
#define AUTO_BUILDER __attribute__((cleanup(ir_release_builder))) LLVMBuilderRef

#define ir_each_function(function, module)                                                         \
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;                           \
         (function) = LLVMGetNextFunction(function))
#define ir_each_instruction(instruction, function)                                                 \
    for (LLVMBasicBlockRef block_ = LLVMGetFirstBasicBlock(function); block_;                      \
         block_ = LLVMGetNextBasicBlock(block_))                                                   \
        for (LLVMValueRef instruction = LLVMGetFirstInstruction(block_); instruction;              \
             (instruction) = LLVMGetNextInstruction(instruction))
