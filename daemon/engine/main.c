/* syclink-engine: all LLVM work, apart from the daemon, on the socket at standard input.
 *
 * Bad bitcode can crash LLVM, and its SPIR-V back end works only once in a process. So this process
 * stays clean and only forks workers. A worker serves jobs until it has built one image, and the
 * next is forked at once, while the daemon handles the answer. A worker that keeps a module loaded
 * forks for each image instead. */
#include "base/files.h"
#include "base/locations.h"
#include "base/process.h"
#include "daemon/engine/backend.h"
#include "daemon/engine/image_build.h"
#include "daemon/engine/summarise.h"
#include "proto/frame.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/ErrorHandling.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* A worker that has answered exits with this; LLVM's own exits use 0 and 1. */
enum { SOCKET = STDIN_FILENO, WORKER_FINISHED = 42 };

static void reply(EngineMessage type, Bytes payload)
{
    Error err;
    if (!frame_send(SOCKET, (Message){ .type = type, .payload = payload }, -1, &err))
        _exit(1);
}

static _Noreturn void refuse(ErrorKind kind, const char *message)
{
    Buffer payload = { .arena = arena_create() };
    put_u32(&payload, kind);
    put_text(&payload, message);
    reply(ENGINE_REFUSED, buffer_bytes(&payload));
    _exit(WORKER_FINISHED);
}

static void on_fatal_error(const char *reason)
{
    refuse(ERR_INPUT, reason);
}

static void write_text(Ir *ir, LLVMModuleRef module, const char *path)
{
    if (!file_write(path, bytes_of(ir_text(ir->arena, module))))
        refuse(ERR_SYSTEM, "cannot write a temporary file");
}

static void serve_module(Ir *ir, EngineMessage type, const EngineJob *job)
{
    LLVMModuleRef module;
    Summary summary;
    Error err;
    if (!ir_load_file(ir, job->modules[0], false, &module, &err))
        refuse(err.kind, err.message);
    if (type == ENGINE_PRINT) {
        if (job->strips_debug_info)
            LLVMStripModuleDebugInfo(module);
        write_text(ir, module, job->output);
        reply(ENGINE_ANSWER, bytes_of(""));
        return;
    }
    if (!summarise_module(ir, module, &summary, &err))
        refuse(err.kind, err.message);
    if (*job->output && summary_merits_symbol_hashes(&summary))
        write_text(ir, module, job->output);
    reply(ENGINE_ANSWER, summary_encode(&summary, ir->arena));
}

/* A complaint may quote any amount of IR, and the daemon has more to say after it. */
static _Noreturn void refuse_image(const char *complaint)
{
    /* LLVM reports a missing extension only as text. Nothing but this advice depends on its words.
     */
    const char *advice =
        strstr(complaint, "extension") ? "\n  --spirv-ext=+NAME allows an extension" : "";
    refuse(ERR_INPUT, text_format(arena_create(), "%.2000s%s", complaint, advice));
}

static _Noreturn void build_image(Ir *ir, const EngineJob *job, LLVMModuleRef first_module)
{
    ImageReport report;
    Error err;
    LLVMResetFatalErrorHandler();
    LLVMInstallFatalErrorHandler(refuse_image);
    if (!image_build(ir, job, first_module, &report, &err)) {
        if (err.kind == ERR_INPUT)
            refuse_image(err.message);
        refuse(err.kind, err.message);
    }
    struct rusage usage;
    report.peak_memory = getrusage(RUSAGE_SELF, &usage) == 0 ? (uint64_t)usage.ru_maxrss * 1024 : 0;
    reply(ENGINE_ANSWER, protobuf_pack(ir->arena, &report.base));
    _exit(WORKER_FINISHED);
}

static _Noreturn void report_crash(int status, int exit_code)
{
    Buffer payload = { .arena = arena_create() };
    put_u32(&payload, (uint32_t)status);
    reply(ENGINE_CRASHED, buffer_bytes(&payload));
    _exit(exit_code);
}

/* Reading a module's declarations for each of its kernels would take quadratic time. */
typedef struct {
    const char *digest; /* NULL while there is none */
    Bytes content;
    Ir ir;
    LLVMModuleRef module;
} Resident;

static void load_resident(Resident *resident, const EngineJob *job)
{
    if (resident->digest) {
        ir_end(&resident->ir);
        arena_destroy(resident->ir.arena);
        file_unmap(&resident->content);
    }
    ir_start(&resident->ir, arena_create());
    resident->digest = text_copy(resident->ir.arena, job->resident);
    Error err;
    if (!file_map(job->modules[0], &resident->content))
        refuse(ERR_SYSTEM, "cannot read a temporary file");
    if (!ir_load(&resident->ir, resident->content, true, &resident->module, &err))
        refuse(err.kind, err.message);
}

static void serve_image(Ir *ir, const EngineJob *job, Resident *resident)
{
    if (!*job->resident)
        build_image(ir, job, NULL);
    if (!resident->digest || !text_equal(resident->digest, job->resident))
        load_resident(resident, job);
    pid_t child = fork();
    if (child <= 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        build_image(&resident->ir, job, resident->module);
    }
    int status = process_wait(child);
    if (process_exit_code(status) != WORKER_FINISHED)
        report_crash(status, WORKER_FINISHED);
}

static _Noreturn void work(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    LLVMInstallFatalErrorHandler(on_fatal_error);
    for (Resident resident = { 0 };;) {
        stderr_capture_start();
        LOCAL_ARENA(arena);
        Ir ir;
        ir_start(&ir, arena);
        AUTO_FRAME Frame frame = { 0 };
        Error err;
        if (!frame_receive(SOCKET, -1, -1, &frame, &err))
            _exit(WORKER_FINISHED);
        const EngineJob *job =
            protobuf_unpack(arena, &engine_job__descriptor, (Bytes){ frame.payload, frame.size });
        if (job && frame.type == ENGINE_BUILD && job->recipe)
            serve_image(&ir, job, &resident);
        else if (job && job->n_modules == 1)
            serve_module(&ir, frame.type, job);
        else
            refuse(ERR_SYSTEM, "the engine got a malformed job");
        ir_end(&ir);
    }
}

static void on_child(int number)
{
    (void)number;
}

/* False once the daemon has gone, even if the worker is stuck. */
static bool await_worker(pid_t worker, int *status)
{
    sigset_t none;
    sigemptyset(&none);
    while (ppoll(&(struct pollfd){ SOCKET, POLLRDHUP, 0 }, 1, NULL, &none) < 0)
        if (waitpid(worker, status, WNOHANG) == worker)
            return true;
    return false;
}

int main(int argc, char **argv)
{
    if (argc != 3 || !text_equal(argv[1], syclink_build_id)) {
        fputs("syclink-engine: only a syclinkd of the same build can start this\n", stderr);
        return 1;
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    rlim_t memory = strtoull(argv[2], NULL, 10);
    setrlimit(RLIMIT_DATA, &(struct rlimit){ memory, memory });
#endif
    (void)signal(SIGXFSZ, SIG_IGN);
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, NULL);
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = on_child }, NULL);
    backends_initialise();
    for (int status;;) {
        pid_t worker = fork();
        if (worker == 0)
            work();
        if (worker < 0)
            _exit(0);
        if (!await_worker(worker, &status)) {
            kill(worker, SIGKILL);
            process_wait(worker);
            _exit(0);
        }
        if (process_exit_code(status) != WORKER_FINISHED)
            report_crash(status, 1);
    }
}
