#include "daemon/commands/status.h"

#include "base/clock.h"
#include "daemon/program/kernel_names.h"
#include "daemon/remote/uploads.h"
#include "daemon/request/activity.h"
#include "daemon/request/report.h"
#include "daemon/schedule/scheduler.h"

#include <unistd.h>

typedef struct {
    Session *session;
    json_t *jobs;
    Buffer lines;
    const char *state_once_admitted;
} Listing;

static void list_job(void *context, const Ticket *ticket)
{
    Listing *listing = context;
    if (ticket->user != listing->session->user)
        return;
    const char *state = ticket->admitted_ns ? listing->state_once_admitted : "queued",
               *output = ticket->output;
    double seconds = ticket->admitted_ns ? (double)(monotonic_ns() - ticket->admitted_ns) / 1e9 : 0;
    json_array_append_new(listing->jobs,
                          json_pack("{ss ss so so sf}", "state", state, "kind", ticket->kind,
                                    "label", report_json_text(ticket->label), "output",
                                    report_json_text(output), "seconds", seconds));
    buffer_printf(&listing->lines, "  %-7s %6.1f s  %-8s %s, for %s\n", state, seconds,
                  ticket->kind, kernel_label_shortened(listing->session->arena, ticket->label),
                  *output ? output : "a shim");
}

bool status_command(Session *session, Error *err)
{
    static const char *const flags[] = { "--json", "--follow", NULL };
    if (!report_check_flags(session, flags, err))
        return false;
    const Services *services = session->services;
    SchedulerLoad load = scheduler_load(services->scheduler);
    Listing listing = { session, json_array(), { .arena = session->arena }, "running" };
    scheduler_each_ticket(services->scheduler, list_job, &listing);
    listing.state_once_admitted = "cluster";
    scheduler_each_ticket(services->cluster, list_job, &listing);
    size_t uploads = uploads_pending(services->farm->uploads);
    if (uploads)
        buffer_printf(&listing.lines, "Uploads: %zu waiting\n", uploads);
    int uptime = (int)((monotonic_ns() - services->started_ns) / NS_PER_SECOND);
    bool as_json = report_has_flag(session, "--json");
    if (as_json)
        report_print_json(
            session,
            json_pack("{ss sb si ss ss so so si si sI si si sO si si}", "event", "status",
                      "running", true, "pid", getpid(), "version", syclink_version, "build",
                      syclink_build_id, "store", report_json_text(services->locations.root),
                      "socket", report_json_text(services->locations.socket), "uptime_s", uptime,
                      "job_limit", load.job_limit, "memory_limit", (json_int_t)load.memory_limit,
                      "jobs_running", load.running, "jobs_queued", load.waiting, "jobs",
                      listing.jobs, "uploads_queued", (int)uploads, "jobs_joined",
                      flights_waiting(services->flights)));
    else
        session_print(session, STDOUT_FILENO,
                      "syclinkd %s is running: pid %d, up %d s\nStore:  %s\nSocket: %s\nMemory: %s "
                      "of %s claimed\n"
                      "Jobs:   %u of %u running, %u queued\n%s",
                      syclink_version, getpid(), uptime, services->locations.root,
                      services->locations.socket, text_of_size(session->arena, load.memory_claimed),
                      text_of_size(session->arena, load.memory_limit), load.running, load.job_limit,
                      load.waiting, buffer_text(&listing.lines));
    json_decref(listing.jobs);
    return !report_has_flag(session, "--follow") || activity_follow(session, as_json, err);
}
